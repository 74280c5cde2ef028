package feeds

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// Horizon is a time that every range of a Feed has closed: all records up to it
// are committed, and no other will ever be stamped at or before it. Reads up to
// a Horizon therefore give the same records in the same order, until they expire.
type Horizon struct {
	// Through is the stamp of a committed record, or zero if there has been none.
	Through order.Stamp
	// Expired is the stamp of the last record that has expired, or zero.
	Expired order.Stamp

	feed   uuid.UUID
	layout *layout
	// heads are those of the layout's open ranges.
	heads []storagerpc.Head
	// update is the last that Await heard, which was of the range updateOf.
	update   storagerpc.Update
	updateOf uuid.UUID
}

// Ended reports whether the Feed is sealed, and the Horizon covers its last record.
func (h Horizon) Ended() bool {
	mayHaveMore := func(head storagerpc.Head) bool { return !head.Sealed || head.Last > h.Through }
	return !slices.ContainsFunc(h.heads, mayHaveMore)
}

// HasAfter reports whether a read from the position might find a record, or that
// one has expired.
func (h Horizon) HasAfter(p order.Position) bool {
	missedExpired := p.Stamp > 0 && p.Stamp < h.Expired
	return missedExpired || len(h.parts(h.start(p))) > 0
}

// start is where a read from the position begins.
func (h Horizon) start(p order.Position) order.Position {
	if h.Expired > 0 && p.Stamp <= h.Expired {
		return order.EndOf(h.Expired)
	}
	return p
}

// part is one range's share of a read.
type part struct {
	rng catalog.Range
	end catalog.RangeEnd
}

// follows reports whether a range's record with the stamp comes after the position. A range's
// records have stamps of their own, so only another can match the position's.
func follows(rng catalog.Range, stamp order.Stamp, p order.Position) bool {
	return stamp > p.Stamp || stamp == p.Stamp && p.Window < rng.Span.First
}

// recordsInUpdate gives all of a part's records after the position, if they came with the update.
func (h Horizon) recordsInUpdate(of part, after order.Position) (batch.Stamped, bool) {
	current := h.update.Newest != nil && h.updateOf == of.rng.ID && h.update.Head.Index == of.end.Index
	if !current || follows(of.rng, h.update.Since, after) {
		return batch.Stamped{}, false
	}
	records, err := batch.ParseStamped(h.update.Newest)
	return records, err == nil
}

// parts lists the ranges that may have a record after the position.
func (h Horizon) parts(p order.Position) (parts []part) {
	consider := func(rng catalog.Range, end catalog.RangeEnd) {
		if end.Index > 0 && follows(rng, end.Last, p) {
			parts = append(parts, part{rng, end})
		}
	}
	for _, rng := range h.layout.ended {
		consider(rng, *rng.End)
	}
	for i, rng := range h.layout.open {
		consider(rng, catalog.RangeEnd{Index: h.heads[i].Index, Last: h.heads[i].Last})
	}
	return parts
}

// Horizon covers every record that was acknowledged before the call.
func (r *Router) Horizon(ctx context.Context, feed uuid.UUID) (Horizon, error) {
	return r.HorizonAt(ctx, feed, 0)
}

// Await waits for a record beyond a Horizon, or a seal, and returns a Horizon that
// covers it. It is woken by the commit. If ctx ends first, it returns ctx's error
// and the Horizon that it was given.
func (r *Router) Await(ctx context.Context, h Horizon) (Horizon, error) {
	for {
		next, err := r.awaitOnLayout(ctx, h)
		if errors.Is(err, errEnded) {
			next, err = r.Horizon(ctx, h.feed)
			onlyRangesChanged := err == nil && next.Through == h.Through && !next.Ended()
			if onlyRangesChanged {
				h = next
				continue
			}
		}
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return h, err
		}
		return next, nil
	}
}

func (r *Router) awaitOnLayout(ctx context.Context, h Horizon) (Horizon, error) {
	type update struct {
		from int
		storagerpc.Update
		err error
	}
	watching, stop := context.WithCancel(ctx)
	defer stop()
	heard := make(chan update, len(h.heads))
	for i, rng := range h.layout.open {
		call := storagerpc.RangeCall{Range: rng.ID, Stamp: h.Through, Sealed: h.heads[i].Sealed}
		go func() {
			got, err := r.watch(watching, rng, call)
			heard <- update{i, got, err}
		}()
	}
	first := <-heard
	if first.err != nil {
		return h, first.err
	}
	h.heads = slices.Clone(h.heads)
	h.heads[first.from] = first.Head
	h.update = first.Update
	h.updateOf = h.layout.open[first.from].ID
	return r.closeNewest(ctx, h)
}

// watch has no deadline of its own, so it finds the owner with a call that has.
func (r *Router) watch(ctx context.Context, rng catalog.Range, call storagerpc.RangeCall) (storagerpc.Update, error) {
	for {
		update, err := storagerpc.RangeWatch.Call(ctx, r.calls, r.addr(r.owner(rng)), call)
		if err != nil && r.hasEnded(rng, err) {
			return update, errEnded
		}
		if err == nil || !process.Sleep(ctx, maxPause) {
			return update, err
		}
		if head, err := ask(ctx, r, rng, storagerpc.RangeHead, call); err != nil || head.EndsWatch(call) {
			return storagerpc.Update{Head: head}, err
		}
	}
}

// closeNewest has every range close the newest of their committed stamps. A
// range's own last stamp is closed already, so a Feed of one range makes no call.
func (r *Router) closeNewest(ctx context.Context, h Horizon) (Horizon, error) {
	for _, head := range h.heads {
		h.Through = max(h.Through, head.Last)
	}
	open := h.layout.open
	closed, err := eachRange(ctx, open, func(ctx context.Context, i int) (storagerpc.Head, error) {
		if h.heads[i].Last == h.Through {
			return h.heads[i], nil
		}
		return ask(ctx, r, open[i], storagerpc.RangeClose, storagerpc.RangeCall{Range: open[i].ID, Stamp: h.Through})
	})
	for _, head := range closed {
		h.Expired = max(h.Expired, head.Expired)
	}
	h.heads = closed
	return h, err
}
