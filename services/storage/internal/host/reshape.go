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
	storagerpc.StoreLoad.Serve(mux, h.loads)
	storagerpc.RangeSplit.Serve(mux, h.split)
	storagerpc.RangeMerge.Serve(mux, h.merge)
	storagerpc.RangeTimeline.Serve(mux, h.timeline)
	storagerpc.RangeExpire.Serve(mux, h.expire)
	storagerpc.RangeTrim.Serve(mux, h.trim)
}

func (h *Host) loads(ctx context.Context, request storagerpc.LoadRequest) (storagerpc.Loads, error) {
	return query(ctx, h, func() (storagerpc.Loads, error) {
		return storagerpc.Loads{Now: h.now(), Ranges: h.set.Loads(request.All)}, nil
	})
}

func (h *Host) split(ctx context.Context, split storagerpc.Split) (rpc.Nothing, error) {
	return askOwner(ctx, h, split.Range, func(o *replica.Owner, reply func(rpc.Nothing, error)) {
		o.Split(split, reply)
	})
}

func (h *Host) merge(ctx context.Context, merge storagerpc.Merge) (rpc.Nothing, error) {
	return askOwner(ctx, h, merge.Range, func(o *replica.Owner, reply func(rpc.Nothing, error)) {
		o.Merge(merge, reply)
	})
}

func (h *Host) timeline(ctx context.Context, call storagerpc.RangeCall) (timeline storagerpc.Timeline, err error) {
	err = h.readOnOwner(ctx, call, func(kept replica.Retained) (err error) {
		timeline, err = h.Store.Timeline(kept, call.Stamp)
		return err
	})
	return timeline, err
}

func (h *Host) expire(ctx context.Context, call storagerpc.RangeCall) (rpc.Nothing, error) {
	return h.cut(ctx, call, (*replica.Owner).Expire)
}

func (h *Host) trim(ctx context.Context, call storagerpc.RangeCall) (rpc.Nothing, error) {
	return h.cut(ctx, call, (*replica.Owner).Trim)
}

// readOnOwner reads on the owner, since another replica may be far behind.
func (h *Host) readOnOwner(ctx context.Context, call storagerpc.RangeCall, read func(replica.Retained) error) error {
	_, err := query(ctx, h, func() (*replica.Owner, error) { return h.set.OwnerEvenIfEnded(call.Range) })
	if err != nil {
		return err
	}
	return h.read(ctx, call.Range, 0, read)
}

// commitCut is Owner.Expire or Owner.Trim.
type commitCut func(*replica.Owner, entry.Cut, func(rpc.Nothing, error))

// cut finds where the log would begin, which reads the disk and so is done off the loop, and has the owner commit that.
func (h *Host) cut(ctx context.Context, call storagerpc.RangeCall, commit commitCut) (rpc.Nothing, error) {
	var cut entry.Cut
	err := h.readOnOwner(ctx, call, func(kept replica.Retained) (err error) {
		cut, err = h.Store.CutAt(kept, call.Stamp)
		return err
	})
	if err != nil {
		return rpc.Nothing{}, err
	}
	return await(ctx, h, func(reply func(rpc.Nothing, error)) {
		owner, err := h.set.OwnerEvenIfEnded(call.Range)
		if err != nil {
			reply(rpc.Nothing{}, err)
			return
		}
		commit(owner, cut, reply)
	})
}
