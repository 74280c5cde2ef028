package host

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// serveReshaping answers the calls that split, merge and expire ranges.
func (h *Host) serveReshaping(mux mesh.Mux) {
	storagerpc.StoreLoad.Serve(mux, func(ctx context.Context, request storagerpc.LoadRequest) (storagerpc.Loads, error) {
		return query(ctx, h, func() (storagerpc.Loads, error) {
			return storagerpc.Loads{Now: h.now(), Ranges: h.set.Loads(request.All)}, nil
		})
	})
	storagerpc.RangeSplit.Serve(mux, func(ctx context.Context, split storagerpc.Split) (rpc.Nothing, error) {
		return askOwner(ctx, h, split.Range, func(o *replica.Owner, reply func(rpc.Nothing, error)) { o.Split(split, reply) })
	})
	storagerpc.RangeMerge.Serve(mux, func(ctx context.Context, merge storagerpc.Merge) (rpc.Nothing, error) {
		return askOwner(ctx, h, merge.Range, func(o *replica.Owner, reply func(rpc.Nothing, error)) { o.Merge(merge, reply) })
	})
	storagerpc.RangeSurvey.Serve(mux, func(ctx context.Context, call storagerpc.RangeCall) (survey storagerpc.Survey, err error) {
		err = h.readOnOwner(ctx, call, func(kept replica.Kept) (err error) {
			survey, err = h.Store.Survey(kept, call.Stamp)
			return err
		})
		return survey, err
	})
	storagerpc.RangeExpire.Serve(mux, func(ctx context.Context, call storagerpc.RangeCall) (rpc.Nothing, error) {
		return h.cut(ctx, call, (*replica.Owner).Expire)
	})
	storagerpc.RangeTrim.Serve(mux, func(ctx context.Context, call storagerpc.RangeCall) (rpc.Nothing, error) {
		return h.cut(ctx, call, (*replica.Owner).Trim)
	})
}

// readOnOwner reads on the owner, since another replica may be far behind.
func (h *Host) readOnOwner(ctx context.Context, call storagerpc.RangeCall, read func(replica.Kept) error) error {
	if _, err := query(ctx, h, func() (*replica.Owner, error) { return h.set.OwnerEvenIfEnded(call.Range) }); err != nil {
		return err
	}
	return h.read(ctx, call.Range, 0, read)
}

func (h *Host) cut(ctx context.Context, call storagerpc.RangeCall, commit func(*replica.Owner, entry.Cut, func(rpc.Nothing, error))) (rpc.Nothing, error) {
	var cut entry.Cut
	err := h.readOnOwner(ctx, call, func(kept replica.Kept) (err error) {
		cut, err = h.Store.CutAt(kept, call.Stamp)
		return err
	})
	if err != nil {
		return rpc.Nothing{}, err
	}
	return await(ctx, h, func(reply func(rpc.Nothing, error)) {
		if keeper, err := h.set.OwnerEvenIfEnded(call.Range); err != nil {
			reply(rpc.Nothing{}, err)
		} else {
			commit(keeper, cut, reply)
		}
	})
}
