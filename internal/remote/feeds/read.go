package feeds

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Query selects records below a Horizon.
type Query struct {
	After order.Position
	// Limit, if above zero, is how many records the caller wants. It spares each
	// range sending more, so it is the caller who must stop at that many.
	Limit int
	// Tail asks for the last Limit records. More may come before them.
	Tail bool
	// Until, unless zero, is the last stamp to read.
	Until order.Stamp
	// Windows, unless empty, keeps only the records of those. It is not for use with Limit.
	Windows order.WindowSet
	// Outline yields batches in outline, which is enough to plan a read by.
	Outline bool
}

// Read yields a Feed's records in order, a batch at a time. It carries on from
// another replica when one fails, and stops after yielding an error. That is
// api.CursorExpired if a record after a Query's After is gone, unless it asks for
// the Tail. The zero After means the earliest record that is kept.
//
// The memory comes from ctx's Lease, and covers each batch until the caller takes the next.
func (r *Router) Read(ctx context.Context, h Horizon, q Query) iter.Seq2[batch.Stamped, error] {
	return func(yield func(batch.Stamped, error) bool) {
		// A read from the earliest record has no place to lose until it has yielded something.
		mayRestart := q.After.Stamp == 0 || q.Tail
		if !mayRestart && q.After.Stamp < h.Expired {
			yield(batch.Stamped{}, storagerpc.Expired(h.feed, h.Expired))
			return
		}
	restart:
		for {
			for records, err := range r.read(ctx, h, q) {
				if mayRestart && errors.Is(err, api.CursorExpired) {
					earliest, _ := order.ParseCursor(api.AsError(err).Earliest, h.feed)
					if earliest.Stamp > h.Expired {
						h.Expired = earliest.Stamp
						continue restart
					}
				}
				mayRestart = false
				if !yield(records, err) {
					return
				}
			}
			return
		}
	}
}

func (r *Router) read(ctx context.Context, h Horizon, q Query) iter.Seq2[batch.Stamped, error] {
	return func(yield func(batch.Stamped, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		lease := memory.From(ctx).Part()
		defer lease.Release()
		after := h.start(q.After)
		var sources []source
		parts := h.partsFor(after, q)
		for _, p := range parts {
			scan := &rangeScan{router: r, rng: p.rng, lease: lease, ranges: len(parts), scan: storagerpc.Scan{
				Range: p.rng.ID, Index: p.end.Index, Last: p.end.Last,
				After: after, Through: min(h.Through, cmp.Or(q.Until, h.Through)),
				Limit: q.Limit, Tail: q.Tail, Windows: q.Windows, Outline: q.Outline,
				Bytes: portionBytes(len(parts), q.Limit > 0, 0),
			}}
			if records, ok := h.recordsInUpdate(p, after); ok {
				scan.serve(records)
			}
			next := func() (batch.Stamped, error) { return scan.next(ctx) }
			sources = append(sources, source{after: h.layout.after[p.rng.ID], next: next})
		}
		merge(sources)(yield)
	}
}
