package host

import (
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/peer"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// Serve answers gateways, control and other storage nodes on mux.
func (h *Host) Serve(mux mesh.Mux) {
	h.network.Serve(mux)
	h.serveReshaping(mux)
	peer.ServeFetches(mux, h.answerFetch)
	mux.HandleFunc("POST "+storagerpc.AppendPath, h.takeAppends)
	storagerpc.ServeScan(mux, h.scan)
	h.serveProgress(mux)
	storagerpc.RangeWatch.Serve(mux, h.watch)
	storagerpc.RangeHead.Serve(mux, h.head)
	storagerpc.RangeClose.Serve(mux, h.closeTime)
	storagerpc.RangeFence.Serve(mux, h.fence)
	storagerpc.RangeClaim.Serve(mux, h.claim)
	storagerpc.StoreHolding.Serve(mux, h.holding)
	storagerpc.RangeRecover.Serve(mux, h.recoverRange)
	storagerpc.RangeReport.Serve(mux, h.report)
}

func (h *Host) head(ctx context.Context, call storagerpc.RangeCall) (storagerpc.Head, error) {
	return askOwner(ctx, h, call.Range, (*replica.Owner).Head)
}

func (h *Host) closeTime(ctx context.Context, call storagerpc.RangeCall) (storagerpc.Head, error) {
	return askOwner(ctx, h, call.Range, func(o *replica.Owner, reply func(storagerpc.Head, error)) {
		o.Close(call.Stamp, h.now(), reply)
	})
}

func (h *Host) fence(ctx context.Context, fence storagerpc.Fence) (rpc.Nothing, error) {
	return askOwner(ctx, h, fence.Range, func(o *replica.Owner, reply func(rpc.Nothing, error)) {
		o.Fence(fence, reply)
	})
}

func (h *Host) claim(ctx context.Context, claim storagerpc.Claim) (storagerpc.Claimed, error) {
	return askOwner(ctx, h, claim.Range, func(o *replica.Owner, reply func(storagerpc.Claimed, error)) {
		o.Claim(claim, h.now(), reply)
	})
}

func (h *Host) holding(ctx context.Context, _ rpc.Nothing) (api.Holding, error) {
	return query(ctx, h, func() (api.Holding, error) { return h.set.Holding(), nil })
}

func (h *Host) recoverRange(ctx context.Context, call storagerpc.RangeCall) (rpc.Nothing, error) {
	_, err := query(ctx, h, func() (rpc.Nothing, error) { return rpc.Nothing{}, h.set.Recover(call.Range) })
	if err != nil {
		return rpc.Nothing{}, err
	}
	h.Log.Warn("an operator recovered a range from this node's copy", "range", call.Range)
	return h.AwaitSynced(ctx)
}

func (h *Host) report(ctx context.Context, call storagerpc.RangeCall) (storagerpc.ReplicaReport, error) {
	return query(ctx, h, func() (storagerpc.ReplicaReport, error) { return h.set.Report(call.Range) })
}

// askOwner makes a call on the range's owner, if that is here.
func askOwner[Response any](
	ctx context.Context, h *Host, rng uuid.UUID, call func(*replica.Owner, func(Response, error)),
) (Response, error) {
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
func (h *Host) watch(ctx context.Context, call storagerpc.RangeCall) (storagerpc.Update, error) {
	for {
		var changed <-chan struct{}
		update, err := askOwner(ctx, h, call.Range, func(o *replica.Owner, reply func(storagerpc.Update, error)) {
			var update storagerpc.Update
			update, changed = o.Watch()
			reply(update, nil)
		})
		if err != nil || update.Head.EndsWatch(call) {
			return update, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return update, ctx.Err()
		}
	}
}
