package progress

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// planner turns one Offer into an assignment. Only the owner runs it, and the log has just its result, so a later
// release may share out work in another way.
type planner struct {
	sub    *subscription
	lease  *lease
	budget api.RetryBudget
	now    order.Stamp
	result assignment
}

// candidates are the records of one Feed that a lease could be given.
type candidates struct {
	feed    uuid.UUID
	records frontier.RecordRefs
	// windows are those of the records. Of them, suspect are those whose first record was in a page that failed.
	windows, suspect order.WindowSet
}

// plan decides what an Offer gets, and changes nothing. It is nil if that is nothing.
//
// A gateway fetches the frontiers, reads what waits beyond them, and offers that. Meanwhile anything may happen:
//
//   - Another lease is granted some of the windows. They are left out here, so none has two holders.
//   - A page is acknowledged. The Offer lists records that are no longer wanted, and those are left out too.
//   - A rewind makes records wanted that the Offer does not list. A page made from it would pass over them, so
//     the Offer gets nothing, and the gateway reads again.
func (s *subscription) plan(args subscriptionArgs, offer *storagerpc.Offer, now order.Stamp) *assignment {
	l, err := s.liveLease(args, now)
	if err != nil || offer == nil || offer.Rewinds != s.Rewinds {
		return nil
	}
	if l.Narrowed && l.hasPage() {
		return nil
	}
	p := planner{sub: s, lease: l, budget: args.Budget, now: now, result: assignment{Limit: offer.Limit}}
	reserved := s.reserved(l, now)
	var byFeed []candidates
	for _, backlog := range offer.Backlogs {
		open := backlog.Windows.Without(reserved).Without(s.busy(backlog.Feed, l, now))
		byFeed = append(byFeed, p.filterBacklog(backlog, open))
	}
	first := slices.IndexFunc(byFeed, func(c candidates) bool { return len(c.records) > 0 })
	if first >= 0 && !l.hasPage() && byFeed[first].startsWithSuspect() {
		p.grantOneRecord(byFeed[first])
	} else {
		p.grantShare(byFeed)
	}
	if len(p.result.Cleared)+len(p.result.Exhausted)+len(p.result.Grants) == 0 {
		return nil
	}
	return &p.result
}

func (c candidates) startsWithSuspect() bool { return c.suspect.Has(c.records[0].Window) }

// filterBacklog takes from a Backlog the records that are wanted and in open windows. It adds to the result those
// that have used up the budget, and the span that has no wanted record.
func (p *planner) filterBacklog(backlog storagerpc.Backlog, open order.WindowSet) candidates {
	f := p.sub.peekFeed(backlog.Feed)
	found := candidates{feed: backlog.Feed}
	cleared := clearedSpan{Feed: backlog.Feed}
	for w := range open.All() {
		cleared.To[w] = backlog.Through
	}
	heldKeys := map[uint64]bool{}
	for _, record := range backlog.Waiting {
		if !open.Has(record.Window) || heldKeys[record.Key] || !f.Wants(record) {
			continue
		}
		firstOfWindow := !found.windows.Has(record.Window)
		if firstOfWindow && p.shouldSetAside(f, record) {
			p.setAside(backlog.Feed, record)
			heldKeys[record.Key] = p.budget.Then == api.Hold
			continue
		}
		if firstOfWindow {
			found.windows.Add(record.Window)
			cleared.To[record.Window] = record.Stamp - 1
			if p.budget.MaxAttempts > 0 && f.attempts(record.Position) > 0 {
				found.suspect.Add(record.Window)
			}
		}
		found.records = append(found.records, record)
	}
	for w := range open.All() {
		if cleared.To[w] > f.StartOf(w) {
			p.result.Cleared = append(p.result.Cleared, cleared)
			break
		}
	}
	return found
}

// shouldSetAside reports whether a record has used up the budget, and can leave the flow now.
func (p *planner) shouldSetAside(f *feedProgress, record frontier.RecordRef) bool {
	// A lease that asks again for a larger page may be at work on this very record.
	if p.lease.hasPage() || !f.isExhausted(record.Position, p.budget) {
		return false
	}
	needsNoRoom := p.budget.Then == api.Skip || f.FindQuarantined(record.Position) != nil
	return needsNoRoom || p.sub.countQuarantined()+len(p.result.Exhausted) < api.MaxQuarantined
}

func (p *planner) setAside(feed uuid.UUID, record frontier.RecordRef) {
	quarantined := frontier.QuarantinedRecord{
		RecordRef: record,
		Holds:     p.budget.Then == api.Hold,
		Attempts:  p.sub.peekFeed(feed).attempts(record.Position),
		At:        p.now,
	}
	exhausted := setAside{Feed: feed, QuarantinedRecord: quarantined, Skipped: p.budget.Then == api.Skip}
	p.result.Exhausted = append(p.result.Exhausted, exhausted)
}

// grantOneRecord makes a page of just the oldest record, to learn whether that is why an earlier page failed.
func (p *planner) grantOneRecord(c candidates) {
	record := c.records[0]
	g := grant{Feed: c.feed, Through: record.Position, Records: 1}
	g.Windows.Add(record.Window)
	p.result.Grants = []grant{g}
	p.result.Attempt = p.sub.peekFeed(c.feed).attempts(record.Position) + 1
	p.result.Narrowed = true
}

// grantShare makes a page of the oldest records, from no more windows than the lease's share. The lease gets only
// those windows that the page has a record of.
func (p *planner) grantShare(byFeed []candidates) {
	windowsLeft := p.share(byFeed)
	recordsLeft := p.result.Limit
	for _, c := range byFeed {
		f := p.sub.peekFeed(c.feed)
		g := grant{Feed: c.feed}
		for _, record := range c.records {
			if recordsLeft == 0 {
				break
			}
			if !g.Windows.Has(record.Window) {
				if windowsLeft == 0 || c.suspect.Has(record.Window) {
					continue
				}
				g.Windows.Add(record.Window)
				windowsLeft--
				p.result.Attempt = max(p.result.Attempt, f.attempts(record.Position)+1)
			}
			g.Through = record.Position
			g.Records++
			recordsLeft--
		}
		if g.Records > 0 {
			p.result.Grants = append(p.result.Grants, g)
		}
	}
}

// share is how many windows the lease may have: an equal part of all that have work, rounded up. A lease with a
// pin has its part set by reserved already.
func (p *planner) share(byFeed []candidates) int {
	waiting := 0
	for _, c := range byFeed {
		waiting += c.windows.Len()
	}
	if p.lease.Pin != nil {
		return waiting
	}
	sharers := p.sub.sharers(p.now)
	return (waiting + p.sub.countGranted(p.lease) + sharers - 1) / sharers
}
