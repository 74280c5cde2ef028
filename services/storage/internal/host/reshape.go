package host

import (
	"context"
	"net/http"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// serveReshaping answers the calls that split, merge and expire ranges.
func (h *Host) serveReshaping(mux *http.ServeMux) {
	rpc.StoreLoad.Serve(mux, func(ctx context.Context, request rpc.LoadRequest) (rpc.Loads, error) {
		return query(ctx, h, func() (rpc.Loads, error) { return rpc.Loads{Now: h.now(), Ranges: h.set.Loads(request.All)}, nil })
	})
	rpc.RangeSplit.Serve(mux, func(ctx context.Context, split rpc.Split) (rpc.Nothing, error) {
		return askOwner(ctx, h, split.Range, func(o *replica.Owner, reply func(rpc.Nothing, error)) { o.Split(split, reply) })
	})
	rpc.RangeMerge.Serve(mux, func(ctx context.Context, merge rpc.Merge) (rpc.Nothing, error) {
		return askOwner(ctx, h, merge.Range, func(o *replica.Owner, reply func(rpc.Nothing, error)) { o.Merge(merge, reply) })
	})
	rpc.RangeSurvey.Serve(mux, func(ctx context.Context, call rpc.RangeCall) (survey rpc.Survey, err error) {
		err = h.readAsKeeper(ctx, call, func(kept replica.Kept) (err error) {
			survey, err = h.Store.Survey(kept, call.Stamp)
			return err
		})
		return survey, err
	})
	rpc.RangeExpire.Serve(mux, func(ctx context.Context, call rpc.RangeCall) (rpc.Nothing, error) {
		return h.cut(ctx, call, (*replica.Owner).Expire)
	})
	rpc.RangeTrim.Serve(mux, func(ctx context.Context, call rpc.RangeCall) (rpc.Nothing, error) {
		return h.cut(ctx, call, (*replica.Owner).Trim)
	})
}

// readAsKeeper reads on the owner, since another replica may be far behind.
func (h *Host) readAsKeeper(ctx context.Context, call rpc.RangeCall, read func(replica.Kept) error) error {
	if _, err := query(ctx, h, func() (*replica.Owner, error) { return h.set.Keeper(call.Range) }); err != nil {
		return err
	}
	return h.read(ctx, call.Range, 0, read)
}

func (h *Host) cut(ctx context.Context, call rpc.RangeCall, commit func(*replica.Owner, entry.Cut, func(rpc.Nothing, error))) (rpc.Nothing, error) {
	var cut entry.Cut
	err := h.readAsKeeper(ctx, call, func(kept replica.Kept) (err error) {
		cut, err = h.Store.CutAt(kept, call.Stamp)
		return err
	})
	if err != nil {
		return rpc.Nothing{}, err
	}
	return await(ctx, h, func(reply func(rpc.Nothing, error)) {
		if keeper, err := h.set.Keeper(call.Range); err != nil {
			reply(rpc.Nothing{}, err)
		} else {
			commit(keeper, cut, reply)
		}
	})
}
