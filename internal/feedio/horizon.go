package feedio

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/node"
	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
)

// Horizon is a time that every range of a Feed has closed: all records up to it
// are committed, and no other will ever be stamped at or before it. Reads up to
// a Horizon therefore give the same records in the same order, for ever.
type Horizon struct {
	// Through is the stamp of a committed record, or zero for an empty Feed.
	Through order.Stamp

	ranges []catalog.Range
	heads  []rpc.Head
}

// Ended reports whether the Feed is sealed, and the Horizon covers its last record.
func (h Horizon) Ended() bool {
	return !slices.ContainsFunc(h.heads, func(head rpc.Head) bool { return !head.Sealed || head.Last > h.Through })
}

// HasAfter reports whether a read from the position might find a record.
func (h Horizon) HasAfter(p order.Position) bool {
	return slices.ContainsFunc(h.heads, func(head rpc.Head) bool { return h.reaches(head, p) })
}

// reaches is HasAfter for one range. Only another range can have a second record
// with the position's very stamp.
func (h Horizon) reaches(head rpc.Head, p order.Position) bool {
	return head.Last > p.Stamp || head.Last == p.Stamp && head.Last > 0 && len(h.heads) > 1
}

// Horizon covers every record that was acknowledged before the call.
func (r *Router) Horizon(ctx context.Context, feed uuid.UUID) (Horizon, error) {
	ranges, err := r.rangesOf(feed)
	if err != nil {
		return Horizon{}, err
	}
	heads, err := eachRange(ctx, ranges, func(ctx context.Context, i int) (rpc.Head, error) {
		return ask(ctx, r, ranges[i], rpc.RangeHead, rpc.RangeCall{Range: ranges[i].ID})
	})
	if err != nil {
		return Horizon{}, err
	}
	return r.closeNewest(ctx, ranges, heads)
}

// Await waits for a record beyond a Horizon, or a seal, and returns a Horizon that
// covers it. It is woken by the commit. It returns ctx's error if that ends first.
func (r *Router) Await(ctx context.Context, h Horizon) (Horizon, error) {
	type news struct {
		from int
		head rpc.Head
		err  error
	}
	watching, stop := context.WithCancel(ctx)
	defer stop()
	heard := make(chan news, len(h.ranges))
	for i, rng := range h.ranges {
		go func() {
			head, err := r.watch(watching, rng, rpc.RangeCall{Range: rng.ID, Stamp: h.Through, Sealed: h.heads[i].Sealed})
			heard <- news{i, head, err}
		}()
	}
	first := <-heard
	if first.err == nil {
		heads := slices.Clone(h.heads)
		heads[first.from] = first.head
		h, first.err = r.closeNewest(ctx, h.ranges, heads)
	}
	return h, cmp.Or(ctx.Err(), first.err)
}

// watch has no deadline of its own, so it finds the owner with a call that has.
func (r *Router) watch(ctx context.Context, rng catalog.Range, call rpc.RangeCall) (rpc.Head, error) {
	for {
		head, err := rpc.RangeWatch.Call(ctx, r.calls, r.addr(r.owner(rng)), call)
		if err == nil || !node.Sleep(ctx, maxPause) {
			return head, err
		}
		if head, err = ask(ctx, r, rng, rpc.RangeHead, call); err != nil || head.IsNewsTo(call) {
			return head, err
		}
	}
}

// closeNewest has every range close the newest of their committed stamps. A
// range's own last stamp is closed already, so a Feed of one range makes no call.
func (r *Router) closeNewest(ctx context.Context, ranges []catalog.Range, heads []rpc.Head) (Horizon, error) {
	var newest order.Stamp
	for _, head := range heads {
		newest = max(newest, head.Last)
	}
	closed, err := eachRange(ctx, ranges, func(ctx context.Context, i int) (rpc.Head, error) {
		if heads[i].Last == newest {
			return heads[i], nil
		}
		return ask(ctx, r, ranges[i], rpc.RangeClose, rpc.RangeCall{Range: ranges[i].ID, Stamp: newest})
	})
	return Horizon{Through: newest, ranges: ranges, heads: closed}, err
}
