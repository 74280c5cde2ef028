package feeds

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A Feed expires as a whole, through one record's stamp. So what is left is an
// unbroken end of its order, and a Cursor has expired exactly if a record after it has.

// TrimJournal is Expire for a journal, and refuses any other Feed. Only a History Policy may take a user's records.
func (r *Router) TrimJournal(ctx context.Context, journal uuid.UUID, through order.Stamp) error {
	notForJournal := func(rng catalog.Range) bool { return rng.Purpose != catalog.ForJournal }
	if slices.ContainsFunc(r.catalog().RangesOf(journal), notForJournal) {
		return api.Errorf(api.Internal, "the Feed %s is not a journal, and is not trimmed", journal)
	}
	return r.Expire(ctx, journal, through)
}

// Expire takes away a Feed's records through a stamp, and returns once every
// range has committed that.
func (r *Router) Expire(ctx context.Context, feed uuid.UUID, through order.Stamp) error {
	_, err := onLayout(r, feed, func(*layout) (rpc.Nothing, error) {
		return rpc.Nothing{}, r.expire(ctx, feed, through)
	})
	return err
}

func (r *Router) expire(ctx context.Context, feed uuid.UUID, through order.Stamp) error {
	h, err := r.Horizon(ctx, feed)
	if err != nil {
		return err
	}
	timelines, err := r.timelines(ctx, h, min(through, h.Through))
	if err != nil {
		return err
	}
	last := h.Expired
	for _, timeline := range timelines {
		last = max(last, timeline.Through)
	}
	if last == 0 {
		return nil
	}
	// Readers learn what has expired from the open ranges, so those go first.
	open := h.layout.open
	_, err = eachRange(ctx, open, func(ctx context.Context, i int) (rpc.Nothing, error) {
		return ask(ctx, r, open[i], storagerpc.RangeExpire, storagerpc.RangeCall{Range: open[i].ID, Stamp: last})
	})
	if err != nil {
		return err
	}
	// One whose records have all expired is not trimmed, but dropped.
	partly := slices.DeleteFunc(slices.Clone(h.layout.ended), func(rng catalog.Range) bool {
		return rng.End.Last <= last || h.layout.after[rng.ID] >= last
	})
	_, err = eachRange(ctx, partly, func(ctx context.Context, i int) (rpc.Nothing, error) {
		call := storagerpc.RangeCall{Range: partly[i].ID, Stamp: last}
		return askEvenIfEnded(ctx, r, partly[i], storagerpc.RangeTrim, call)
	})
	return err
}

func (r *Router) timelines(ctx context.Context, h Horizon, stamp order.Stamp) ([]storagerpc.Timeline, error) {
	var ranges []catalog.Range
	for _, p := range h.parts(h.start(order.Position{})) {
		ranges = append(ranges, p.rng)
	}
	return eachRange(ctx, ranges, func(ctx context.Context, i int) (storagerpc.Timeline, error) {
		call := storagerpc.RangeCall{Range: ranges[i].ID, Stamp: stamp}
		return askEvenIfEnded(ctx, r, ranges[i], storagerpc.RangeTimeline, call)
	})
}

// Excess finds a stamp through which a Feed can expire and still keep maxBytes.
// It goes by samples, and errs towards keeping. It is zero if nothing should go.
func (r *Router) Excess(ctx context.Context, feed uuid.UUID, maxBytes uint64) (order.Stamp, error) {
	h, err := r.Horizon(ctx, feed)
	if err != nil {
		return 0, err
	}
	timelines, err := r.timelines(ctx, h, 0)
	return excess(timelines, maxBytes), err
}

func excess(timelines []storagerpc.Timeline, maxBytes uint64) order.Stamp {
	var steps []storagerpc.Mark // each with the bytes up to its range's next mark
	for _, timeline := range timelines {
		for i, mark := range timeline.Marks {
			if i+1 < len(timeline.Marks) {
				mark.Bytes -= timeline.Marks[i+1].Bytes
			}
			steps = append(steps, mark)
		}
	}
	slices.SortFunc(steps, func(a, b storagerpc.Mark) int { return cmp.Compare(b.From, a.From) })
	var kept uint64
	for _, step := range steps {
		kept += step.Bytes
		if kept >= maxBytes {
			return step.From - 1
		}
	}
	return 0
}
