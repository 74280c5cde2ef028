package progress

import (
	"time"

	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A window whose record a member has reported as failed rests, for a time that doubles
// from minRest to maxRest. The other windows flow meanwhile.
const (
	minRest = 100 * time.Millisecond
	maxRest = 30 * time.Second
)

// trouble counts the failed deliveries at a window's frontier, whoever's they were.
type trouble struct {
	// The records through this stamp were in Shared pages that failed. Any one of a
	// page's records may have been the cause.
	Through order.Stamp `json:"through"`
	Shared  uint64      `json:"shared,omitempty"`
	// The Record with this stamp has failed Alone times more, by itself.
	Record     order.Stamp `json:"record,omitempty"`
	Alone      uint64      `json:"alone,omitempty"`
	RestsUntil order.Stamp `json:"rests_until,omitempty"`
}

// attempts counts the failed deliveries of a record.
func (f *source) attempts(p order.Position) (n uint64) {
	t := f.Failures[p.Window]
	if p.Stamp <= t.Through {
		n += t.Shared
	}
	if p.Stamp == t.Record {
		n += t.Alone
	}
	return n
}

// failing finds the record that has failed most often and is still waiting, if there is one.
func (s *subscription) failing() (worst *storagerpc.Failing) {
	for feed, f := range s.Feeds {
		for w, t := range f.Failures {
			p, alone := order.Position{Stamp: t.Through, Window: w}, t.Record > f.StartOf(w)
			if alone {
				p.Stamp = t.Record
			}
			if n := f.attempts(p); worst == nil || n > worst.Attempts || n == worst.Attempts && worst.After(p) {
				worst = &storagerpc.Failing{Place: storagerpc.Place{Feed: feed, Position: p}, Alone: alone, Attempts: n}
			}
		}
	}
	return worst
}

// exhausted is true only of a record that has failed by itself, so none is ever set
// aside for the company that it kept.
func (f *source) exhausted(p order.Position, budget api.RetryBudget) bool {
	return budget.MaxAttempts > 0 && f.Failures[p.Window].Record == p.Stamp && f.attempts(p) >= budget.MaxAttempts
}

func (f *source) amend(w order.Window, through order.Stamp, amend func(*trouble)) {
	if f.Failures == nil {
		f.Failures = map[order.Window]trouble{}
	}
	t := f.Failures[w]
	t.Through = max(t.Through, through)
	amend(&t)
	f.Failures[w] = t
}

func (f *source) failAlone(p order.Position) {
	f.amend(p.Window, p.Stamp, func(t *trouble) {
		if t.Record != p.Stamp {
			t.Record, t.Alone = p.Stamp, 0
		}
		t.Alone++
	})
}

// fail takes a member's word for which record failed.
func (f *source) fail(p order.Position, now order.Stamp) {
	f.failAlone(p)
	f.amend(p.Window, p.Stamp, func(t *trouble) { t.RestsUntil = now.Add(min(minRest<<min(t.Alone-1, 16), maxRest)) })
}

// restEnds is when the first of the resting windows may be delivered again, or zero.
func (f *source) restEnds(now order.Stamp) (first order.Stamp) {
	for _, t := range f.Failures {
		if t.RestsUntil > now && (first == 0 || t.RestsUntil < first) {
			first = t.RestsUntil
		}
	}
	return first
}

// charge counts a lease's page as failed.
func (s *subscription) charge(lease *storagerpc.Lease) {
	for _, g := range lease.Grants {
		switch f := s.source(g.Feed); {
		case lease.Excused:
		case len(lease.Grants) == 1 && g.Records == 1:
			f.failAlone(g.Through)
		default:
			for w := range g.Windows.All() {
				f.amend(w, g.Through.Stamp, func(t *trouble) { t.Shared++ })
			}
		}
	}
}

// sift takes from a Backlog the records that are wanted and in open windows. It adds
// to the award those that have used up the budget, and the stretches that are clear.
func (s *subscription) sift(a *award, backlog storagerpc.Backlog, open order.WindowSet, lease *storagerpc.Lease, budget api.RetryBudget, now order.Stamp) pile {
	f, p := s.peek(backlog.Feed), pile{feed: backlog.Feed}
	stretch := cleared{Feed: backlog.Feed}
	for w := range open.All() {
		stretch.To[w] = backlog.Through
	}
	// Nothing is set aside from under a page that is out.
	mayExhaust, holds := len(lease.Grants) == 0, map[uint64]bool{}
	for _, m := range backlog.Waiting {
		if !open.Has(m.Window) || holds[m.Key] || !f.Wants(m) {
			continue
		}
		if !p.windows.Has(m.Window) {
			if mayExhaust && f.exhausted(m.Position, budget) && (budget.Then == api.Skip || s.parked()+len(a.Exhausted) < api.MaxQuarantined || f.FindQuarantined(m.Position) != nil) {
				aside := frontier.QuarantinedRecord{RecordRef: m, Holds: budget.Then == api.Hold, Attempts: f.attempts(m.Position), At: now}
				a.Exhausted = append(a.Exhausted, storagerpc.SetAside{Feed: backlog.Feed, QuarantinedRecord: aside, Skipped: budget.Then == api.Skip})
				holds[m.Key] = aside.Holds
				continue
			}
			p.windows.Add(m.Window)
			if stretch.To[m.Window] = m.Stamp - 1; budget.MaxAttempts > 0 && f.attempts(m.Position) > 0 {
				p.suspect.Add(m.Window)
			}
		}
		p.marks = append(p.marks, m)
	}
	for w := range open.All() {
		if stretch.To[w] > f.StartOf(w) {
			a.Cleared = append(a.Cleared, stretch)
			break
		}
	}
	return p
}

// narrow makes a page of just the oldest record, if that was in a page which failed.
func (s *subscription) narrow(a *award, piles []pile) bool {
	for _, p := range piles {
		if len(p.marks) == 0 {
			continue
		}
		m := p.marks[0]
		if a.Narrowed = p.suspect.Has(m.Window); a.Narrowed {
			g := storagerpc.Grant{Feed: p.feed, Through: m.Position, Records: 1}
			g.Windows.Add(m.Window)
			a.Grants, a.Attempt = []storagerpc.Grant{g}, s.peek(p.feed).attempts(m.Position)+1
		}
		break
	}
	return a.Narrowed
}
