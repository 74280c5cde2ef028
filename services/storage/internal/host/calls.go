package host

import (
	"context"
	"net/http"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/peer"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// Serve answers gateways, control and other storage nodes on mux.
func (h *Host) Serve(mux *http.ServeMux) {
	h.network.Serve(mux)
	h.serveReshaping(mux)
	peer.ServeFetches(mux, h.answerFetch)
	mux.HandleFunc("POST "+rpc.AppendPath, h.takeAppends)
	rpc.ServeScan(mux, h.scan)
	h.serveProgress(mux)
	rpc.RangeWatch.Serve(mux, h.watch)
	rpc.RangeHead.Serve(mux, func(ctx context.Context, call rpc.RangeCall) (rpc.Head, error) {
		return askOwner(ctx, h, call.Range, (*replica.Owner).Head)
	})
	rpc.RangeClose.Serve(mux, func(ctx context.Context, call rpc.RangeCall) (rpc.Head, error) {
		return askOwner(ctx, h, call.Range, func(o *replica.Owner, reply func(rpc.Head, error)) { o.Close(call.Stamp, h.now(), reply) })
	})
	rpc.RangeFence.Serve(mux, func(ctx context.Context, fence rpc.Fence) (rpc.Nothing, error) {
		return askOwner(ctx, h, fence.Range, func(o *replica.Owner, reply func(rpc.Nothing, error)) { o.Fence(fence, reply) })
	})
	rpc.RangeClaim.Serve(mux, func(ctx context.Context, claim rpc.Claim) (rpc.Claimed, error) {
		return askOwner(ctx, h, claim.Range, func(o *replica.Owner, reply func(rpc.Claimed, error)) { o.Claim(claim, h.now(), reply) })
	})
	rpc.StoreHolding.Serve(mux, func(ctx context.Context, _ rpc.Nothing) (api.Holding, error) {
		return query(ctx, h, func() (api.Holding, error) { return h.set.Holding(), nil })
	})
	rpc.RangeRecover.Serve(mux, func(ctx context.Context, call rpc.RangeCall) (rpc.Nothing, error) {
		if _, err := query(ctx, h, func() (rpc.Nothing, error) { return rpc.Nothing{}, h.set.Recover(call.Range) }); err != nil {
			return rpc.Nothing{}, err
		}
		h.Log.Warn("an operator recovered a range from this node's copy", "range", call.Range)
		return h.Settle(ctx)
	})
	rpc.RangeReport.Serve(mux, func(ctx context.Context, call rpc.RangeCall) (rpc.ReplicaReport, error) {
		return query(ctx, h, func() (rpc.ReplicaReport, error) { return h.set.Report(call.Range) })
	})
}

// askOwner makes a call on the range's owner, if that is here.
func askOwner[Response any](ctx context.Context, h *Host, rng uuid.UUID, call func(*replica.Owner, func(Response, error))) (Response, error) {
	return await(ctx, h, func(reply func(Response, error)) {
		owner, err := h.set.Owner(rng)
		if err != nil {
			var none Response
			reply(none, err)
			return
		}
		call(owner, reply)
	})
}

// watch sleeps until a commit wakes it. Its caller bounds the wait.
func (h *Host) watch(ctx context.Context, call rpc.RangeCall) (rpc.News, error) {
	for {
		var changed <-chan struct{}
		news, err := askOwner(ctx, h, call.Range, func(o *replica.Owner, reply func(rpc.News, error)) {
			var news rpc.News
			news, changed = o.Watch()
			reply(news, nil)
		})
		if err != nil || news.Head.IsNewsTo(call) {
			return news, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return news, ctx.Err()
		}
	}
}
