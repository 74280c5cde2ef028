package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/operate"
)

// One Take has about maxTakeRecords records or maxTakeBytes, which the Feeds that are behind share.
// maxHorizonCalls Feeds are asked for their Horizons at once.
const (
	maxTakeRecords  = 32 << 10
	maxTakeBytes    = 4 << 20
	maxHorizonCalls = 64
)

// takePlan is the records that a Pipe could take next: the earliest of all its Feeds, up to one stamp.
type takePlan struct {
	take storagerpc.Take
	// runs has what was read for each of the Take's spans.
	runs  [][]operate.Run
	bytes int
	// closed is, for a Pipe with state, a stamp at or before which no other record is waiting, or will be.
	closed order.Stamp
	// more says that a limit cut it short.
	more bool
	// delayEnds is when the first record that a delivery delay holds back may be taken, or zero.
	delayEnds order.Stamp
	// refusal is set if a lack of memory cut it short, and earliest is then the stamp of the first record that was met.
	refusal  error
	earliest order.Stamp
}

func (p *takePlan) hasSpans() bool { return len(p.runs) > 0 }

// fetchHorizons gets a Horizon of each Feed. For a Pipe with state, all close one time: at least the given one.
func (s *session) fetchHorizons(ctx context.Context, sources []catalog.Subscribed, at order.Stamp) error {
	horizons := make([]feeds.Horizon, len(sources))
	// The second round brings each Feed up to the latest time that any closed in the first.
	for round := range 2 {
		calls, ctx := errgroup.WithContext(ctx)
		calls.SetLimit(maxHorizonCalls)
		for i, source := range sources {
			lags := s.chain.Holds() && horizons[i].Through < at
			if round == 0 || lags {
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

// pendingSpans lists the Feeds that may have records to take, those that have waited longest first.
func (s *session) pendingSpans(sources []catalog.Subscribed) (spans []storagerpc.RecordSpan) {
	for _, source := range sources {
		view := s.view(source.ID)
		horizon := s.horizons[source.ID]
		windows := order.EveryWindow().Without(view.Busy)
		span := storagerpc.RecordSpan{
			Feed:    source.ID,
			Windows: windows,
			After:   view.Start(windows),
			Through: min(horizon.Through, cmp.Or(source.Until, horizon.Through)),
			Wanted:  &view.Frontier,
		}
		if span.After >= span.Through {
			continue
		}
		if span.After < horizon.Expired || horizon.HasAfter(feeds.Past(span.After)) {
			spans = append(spans, span)
		}
	}
	slices.SortStableFunc(spans, func(a, b storagerpc.RecordSpan) int { return cmp.Compare(a.After, b.After) })
	return spans
}

// planTake makes as large a Take as there is memory for. If that all went to records that must wait for earlier ones
// of another Feed, it starts again and reads only the earliest.
func (s *session) planTake(ctx context.Context, sources []catalog.Subscribed) (takePlan, error) {
	for ceiling := operate.Never; ; {
		plan, err := s.planThrough(ctx, sources, ceiling)
		switch {
		case err != nil || plan.refusal == nil || plan.hasSpans():
			return plan, err
		case plan.earliest >= ceiling:
			return plan, plan.refusal
		}
		ceiling = plan.earliest
		s.beginPage()
	}
}

// planThrough reads each Feed's share of a Take, up to a ceiling, and cuts all at the earliest stamp at which a share
// or the memory ran out.
func (s *session) planThrough(
	ctx context.Context, sources []catalog.Subscribed, ceiling order.Stamp,
) (takePlan, error) {
	delay := s.subscription().Delay
	deliverable := operate.Never
	if delay > 0 {
		deliverable = s.now().Add(-delay)
	}
	cut := ceiling
	if s.chain.Holds() {
		for _, horizon := range s.horizons {
			cut = min(cut, horizon.Through)
		}
	}
	plan := takePlan{more: ceiling != operate.Never, earliest: operate.Never}
	spans := s.pendingSpans(sources)
	runs := make([][]operate.Run, len(spans))
	for i, span := range spans {
		horizon := s.horizons[span.Feed]
		share := allowance{
			records: maxTakeRecords / len(spans), bytes: max(s.takeBytes(span.Feed)/len(spans), 1),
			deliverable: deliverable, ceiling: ceiling, holding: plan.earliest != operate.Never,
		}
		query := feeds.Query{
			After: feeds.Past(max(span.After, horizon.Expired)),
			Until: min(span.Through, cut),
			Limit: share.records + order.Windows, // the last stamp may have a record in each window
		}
		if query.Until <= query.After.Stamp {
			continue
		}
		if err := s.awaitRate(ctx, span.Feed, quota.Read); err != nil {
			return plan, err
		}
		read, next, err := s.read(ctx, horizon, span.Feed, query, &share, s.pageMemory)
		runs[i] = read
		plan.earliest = min(plan.earliest, cmp.Or(share.first, operate.Never))
		switch {
		case errors.Is(err, api.Overloaded):
			cut = min(cut, next-1)
			plan.more = true
			plan.refusal = err
		case err != nil:
			return plan, err
		case next > deliverable:
			plan.delayEnds = min(next.Add(delay), cmp.Or(plan.delayEnds, operate.Never))
		case next != 0:
			cut = min(cut, next-1)
			plan.more = true
		}
	}
	plan.closed = min(cut, deliverable)
	for i, span := range spans {
		plan.add(span, runs[i], s.horizons[span.Feed].Expired)
	}
	if len(sources) == 0 || !s.chain.Holds() {
		plan.closed = 0
	}
	return plan, nil
}

// add ends a RecordSpan at its last record that is not past closed, or at the last that has expired.
func (p *takePlan) add(span storagerpc.RecordSpan, runs []operate.Run, expired order.Stamp) {
	p.take.Gap = p.take.Gap || expired > span.After
	span.Through = max(span.After, expired)
	for _, run := range runs {
		if n := run.CountThrough(order.EndOf(p.closed)); n > 0 {
			span.Through = run.Position(n - 1).Stamp
			p.bytes += len(run.Bytes())
		}
	}
	if span.Through > span.After {
		p.take.Records += len(pick(nil, runs, span))
		span.Wanted = nil
		p.take.Spans = append(p.take.Spans, span)
		p.runs = append(p.runs, runs)
	}
}

// allowance is what is left of one Feed's share of a Take.
type allowance struct {
	records, bytes int
	// deliverable is the last stamp that a delivery delay lets through, and ceiling the last that is planned for.
	deliverable, ceiling order.Stamp
	// first and last are the stamps of the first and the last record that it has admitted.
	first, last order.Stamp
	// holding says that the Take has met records already, and so can do without more.
	holding bool
}

// admit charges a record to the allowance, unless it must wait for the next Take. It never parts records of one
// stamp, since a RecordSpan ends at a stamp.
func (q *allowance) admit(stamp order.Stamp, bytes int) bool {
	spent := q.records <= 0 || q.bytes <= 0
	if stamp > q.deliverable || spent && stamp != q.last {
		return false
	}
	q.records--
	q.bytes -= bytes
	q.first = cmp.Or(q.first, stamp)
	q.last = stamp
	return true
}

// admitted counts the first of the records that the allowance admits. A nil allowance admits all.
func (q *allowance) admitted(records batch.Stamped) int {
	for i := 0; q != nil && i < records.Len(); i++ {
		if !q.admit(records.Position(i).Stamp, len(records.Body(i))) {
			return i
		}
	}
	return records.Len()
}

var errTakeFull = api.Errorf(api.Overloaded, "the Take holds all the memory that one may")

// keep takes the memory for a run. It waits only for one without which there would be no Take.
func (q *allowance) keep(ctx context.Context, lease *memory.Lease, run batch.Stamped) error {
	bytes := pageCopies * len(run.Bytes())
	switch {
	case q == nil || run.First == q.ceiling:
		return lease.Take(ctx, bytes)
	case !q.holding:
		q.holding = true
		return lease.Take(ctx, bytes)
	case lease.Exceeds(bytes):
		return errTakeFull
	}
	return lease.TryTake(bytes)
}

// read gathers a query's records, within an allowance if there is one. If it leaves any, runs has all that lie before
// the stamp next. That holds after an error too.
func (s *session) read(
	ctx context.Context, h feeds.Horizon, feed uuid.UUID, query feeds.Query, q *allowance, kept *memory.Lease,
) (runs []operate.Run, next order.Stamp, err error) {
	next = query.After.Stamp + 1
	for records, err := range s.Feeds.Read(memory.With(ctx, s.pageMemory), h, query) {
		if err != nil {
			return runs, next, err
		}
		n := q.admitted(records)
		if n > 0 {
			run := records.Slice(0, n)
			if err := q.keep(ctx, kept, run); err != nil {
				return runs, run.First, err
			}
			runs = append(runs, operate.Run{Feed: feed, Stamped: run})
			next = run.End().Stamp // which another range may have too
		}
		if n < records.Len() {
			return runs, records.Position(n).Stamp, nil
		}
	}
	return runs, 0, nil
}
