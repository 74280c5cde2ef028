package feeds

import (
	"context"
	"slices"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// Stretch cuts a Query that has an Until down to its first records or, with Tail, its last: about its Limit of them, or
// about so many bytes. Records outside its Windows count too, as their ranges must read them. The cost does not grow
// with the Feed.
//
// The Edge is the last stamp of the Stretch or, with Tail, the stamp that it follows. There is always some progress,
// though a Stretch that ends where a range does may be short, or empty. Over several ranges, Records and Bytes may
// count some that lie past the Edge.
func (r *Router) Stretch(ctx context.Context, h Horizon, q Query, bytes int) (storagerpc.Stretch, error) {
	q.After = h.start(q.After)
	parts, edge := h.generation(q)
	ranges := make([]catalog.Range, len(parts))
	for i, p := range parts {
		ranges[i] = p.rng
	}
	shares, err := eachRange(ctx, ranges, func(ctx context.Context, i int) (share storagerpc.Stretch, _ error) {
		scan := storagerpc.Scan{
			Range: ranges[i].ID, Index: parts[i].end.Index, Last: parts[i].end.Last,
			After: q.After, Through: q.Until, Tail: q.Tail,
			Limit: max(q.Limit/len(parts), 1), Bytes: max(bytes/len(parts), 1), For: memory.From(ctx).Owner(),
		}
		err := r.searchReplicas(ranges[i]).run(ctx, func(addr string) (err error) {
			ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
			defer cancel()
			share, err = storagerpc.RangeStretch.Call(ctx, r.calls, addr, scan)
			return err
		})
		return share, err
	})
	whole := storagerpc.Stretch{Edge: edge}
	for _, share := range shares {
		whole.Records += share.Records
		whole.Bytes += share.Bytes
		if q.Tail {
			whole.Edge = max(whole.Edge, share.Edge)
		} else {
			whole.Edge = min(whole.Edge, share.Edge)
		}
	}
	return whole, err
}

// generation gives the ranges that a Query begins in, and the stamp at which others take over. So a Feed's past splits
// cost nothing until a read comes to them.
func (h Horizon) generation(q Query) (current []part, edge order.Stamp) {
	parts := h.partsFor(q.After, q)
	born := func(p part) order.Stamp { return h.layout.after[p.rng.ID] }
	if q.Tail {
		edge = max(q.After.Stamp-1, 0)
		for _, p := range parts {
			edge = max(edge, born(p))
		}
		return slices.DeleteFunc(parts, func(p part) bool { return p.end.Last <= edge }), edge
	}
	begins := q.Until
	for _, p := range parts {
		begins = min(begins, max(born(p), q.After.Stamp))
	}
	edge = q.Until
	for _, p := range parts {
		if born(p) > begins {
			edge = min(edge, born(p))
		}
	}
	return slices.DeleteFunc(parts, func(p part) bool { return born(p) > begins }), edge
}

// partsFor is parts without the ranges that lie outside a Query's Windows, or begin past its Until.
func (h Horizon) partsFor(after order.Position, q Query) []part {
	return slices.DeleteFunc(h.parts(after), func(p part) bool {
		if q.Until > 0 && h.layout.after[p.rng.ID] >= q.Until {
			return true
		}
		for window := range q.Windows.All() {
			if p.rng.Span.Holds(window) {
				return false
			}
		}
		return q.Windows != order.WindowSet{}
	})
}
