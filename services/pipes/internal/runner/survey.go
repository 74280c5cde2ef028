package runner

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/pane"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/services/pipes/internal/operate"
)

// One Take has about maxTakeRecords records or maxTakeBytes, which the Feeds that are behind share.
// maxAsking Feeds are asked for their Horizons at once.
const (
	maxTakeRecords = 32 << 10
	maxTakeBytes   = 4 << 20
	maxAsking      = 64
)

// survey is the records that a Pipe could take next: the earliest of all its Feeds, up to one stamp.
type survey struct {
	take storagerpc.Take
	// runs has what was read for each RecordSpan.
	runs  [][]operate.Run
	bytes int
	// closed is, for a window, a stamp at or before which no other record is waiting, or will be.
	closed order.Stamp
	// more says that a limit cut it short, and ripens when a delayed record may be taken.
	more   bool
	ripens order.Stamp
}

// lookAhead gets a Horizon of each Feed. For a window, all close one time: at least the given one.
func (s *session) lookAhead(ctx context.Context, sources []catalog.Subscribed, at order.Stamp) error {
	horizons := make([]feeds.Horizon, len(sources))
	for round := range 2 {
		calls, ctx := errgroup.WithContext(ctx)
		calls.SetLimit(maxAsking)
		for i, source := range sources {
			if round == 0 || s.window != nil && horizons[i].Through < at {
				calls.Go(func() (err error) {
					horizons[i], err = s.Feeds.HorizonAt(ctx, source.ID, at)
					return err
				})
			}
		}
		if err := calls.Wait(); err != nil {
			return err
		}
		for _, h := range horizons {
			at = max(at, h.Through)
		}
	}
	s.horizons = make(map[uuid.UUID]feeds.Horizon, len(sources))
	for i, source := range sources {
		s.horizons[source.ID] = horizons[i]
	}
	return nil
}

// behind lists the Feeds that may have records to take, those that have waited longest first.
func (s *session) behind(sources []catalog.Subscribed) (stretches []storagerpc.RecordSpan) {
	for _, source := range sources {
		view, h := s.view(source.ID), s.horizons[source.ID]
		stretch := storagerpc.RecordSpan{Feed: source.ID, Windows: order.EveryWindow().Without(view.Busy), Wanted: &view.Frontier}
		stretch.After, stretch.Through = view.Start(stretch.Windows), min(h.Through, cmp.Or(source.Until, h.Through))
		if stretch.After < stretch.Through && (stretch.After < h.Expired || h.HasAfter(feeds.Past(stretch.After))) {
			stretches = append(stretches, stretch)
		}
	}
	slices.SortStableFunc(stretches, func(a, b storagerpc.RecordSpan) int { return cmp.Compare(a.After, b.After) })
	return stretches
}

func (s *session) survey(ctx context.Context, sources []catalog.Subscribed) (v survey, err error) {
	cut, ripe, delay := order.Stamp(pane.Never), order.Stamp(pane.Never), s.subscription().Delay
	if delay > 0 {
		ripe = s.now().Add(-delay)
	}
	for _, h := range s.horizons {
		if s.window != nil {
			cut = min(cut, h.Through)
		}
	}
	stretches := s.behind(sources)
	share := len(stretches)
	runs := make([][]operate.Run, len(stretches))
	for i, stretch := range stretches {
		h, q := s.horizons[stretch.Feed], &quota{records: maxTakeRecords / share, bytes: maxTakeBytes / share, ripe: ripe}
		query := feeds.Query{After: feeds.Past(max(stretch.After, h.Expired)), Until: min(stretch.Through, cut), Limit: q.records + order.Windows}
		if query.Until <= query.After.Stamp {
			continue
		}
		var next order.Stamp
		if runs[i], next, err = s.read(ctx, h, stretch.Feed, query, q); err != nil {
			return v, err
		}
		switch {
		case next > ripe:
			v.ripens = min(next.Add(delay), cmp.Or(v.ripens, pane.Never))
		case next != 0:
			cut, v.more = min(cut, next-1), true
		}
	}
	v.closed = min(cut, ripe)
	for i, stretch := range stretches {
		v.add(stretch, runs[i], s.horizons[stretch.Feed].Expired)
	}
	if len(sources) == 0 || s.window == nil {
		v.closed = 0
	}
	return v, nil
}

// add ends a RecordSpan at its last record that is not past closed, or at the last that has expired.
func (v *survey) add(stretch storagerpc.RecordSpan, runs []operate.Run, expired order.Stamp) {
	v.take.Gap = v.take.Gap || expired > stretch.After
	stretch.Through = max(stretch.After, expired)
	for _, run := range runs {
		if n := run.CountThrough(order.EndOf(v.closed)); n > 0 {
			stretch.Through, v.bytes = run.Position(n-1).Stamp, v.bytes+len(run.Bytes())
		}
	}
	if stretch.Through > stretch.After {
		v.take.Records += len(pick(nil, runs, stretch))
		stretch.Wanted = nil
		v.take.Stretches, v.runs = append(v.take.Stretches, stretch), append(v.runs, runs)
	}
}

// quota is what is left of one Feed's share of a Take.
type quota struct {
	records, bytes int
	// ripe is the last stamp that a delivery delay lets through, and last that of the record before.
	ripe, last order.Stamp
}

// admits never parts records of one stamp, since a RecordSpan ends at a stamp.
func (q *quota) admits(stamp order.Stamp, bytes int) bool {
	if stamp > q.ripe || (q.records <= 0 || q.bytes <= 0) && stamp != q.last {
		return false
	}
	q.records, q.bytes, q.last = q.records-1, q.bytes-bytes, stamp
	return true
}

// read gathers a query's records, within a quota if there is one. next is the stamp of the first that it left.
func (s *session) read(ctx context.Context, h feeds.Horizon, feed uuid.UUID, query feeds.Query, q *quota) (runs []operate.Run, next order.Stamp, err error) {
	for records, err := range s.Feeds.Read(ctx, h, query) {
		if err != nil {
			return nil, 0, err
		}
		for i := 0; q != nil && i < records.Len(); i++ {
			if stamp := records.Position(i).Stamp; !q.admits(stamp, len(records.Body(i))) {
				if i > 0 {
					runs = append(runs, operate.Run{Feed: feed, Stamped: records.Slice(0, i)})
				}
				return runs, stamp, nil
			}
		}
		runs = append(runs, operate.Run{Feed: feed, Stamped: records})
	}
	return runs, 0, nil
}
