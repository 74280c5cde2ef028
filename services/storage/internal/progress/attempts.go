package progress

import (
	"time"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A window whose record a member has reported as failed rests, for a time that doubles
// from minRest to maxRest. The other windows flow meanwhile.
const (
	minRest = 100 * time.Millisecond
	maxRest = 30 * time.Second
	// maxDoublings reach past maxRest, and keep the shift from overflowing.
	maxDoublings = 16
)

// attempts counts the failed deliveries of a record.
func (f *feedProgress) attempts(p order.Position) (n uint64) {
	failures := f.Failures[p.Window]
	if p.Stamp <= failures.Through {
		n += failures.Shared
	}
	if p.Stamp == failures.Record {
		n += failures.Alone
	}
	return n
}

// isExhausted reports whether a record has used up the budget. That is true only of one that has failed by itself,
// so none is ever set aside for the fault of another in its page.
func (f *feedProgress) isExhausted(p order.Position, budget api.RetryBudget) bool {
	failedAlone := f.Failures[p.Window].Record == p.Stamp
	return budget.MaxAttempts > 0 && failedAlone && f.attempts(p) >= budget.MaxAttempts
}

// updateFailures changes the count of a window, which then reaches at least to the given stamp.
func (f *feedProgress) updateFailures(w order.Window, through order.Stamp, update func(*failureCount)) {
	if f.Failures == nil {
		f.Failures = map[order.Window]failureCount{}
	}
	failures := f.Failures[w]
	failures.Through = max(failures.Through, through)
	update(&failures)
	f.Failures[w] = failures
}

func (f *feedProgress) failAlone(p order.Position) {
	f.updateFailures(p.Window, p.Stamp, func(failures *failureCount) {
		if failures.Record != p.Stamp {
			failures.Record = p.Stamp
			failures.Alone = 0
		}
		failures.Alone++
	})
}

// failAndRest takes a member's word for which record failed.
func (f *feedProgress) failAndRest(p order.Position, now order.Stamp) {
	f.failAlone(p)
	f.updateFailures(p.Window, p.Stamp, func(failures *failureCount) {
		doublings := min(failures.Alone-1, maxDoublings)
		failures.RestsUntil = now.Add(min(minRest<<doublings, maxRest))
	})
}

// restEnds is when the first of the resting windows may be delivered again, or zero.
func (f *feedProgress) restEnds(now order.Stamp) (first order.Stamp) {
	for _, failures := range f.Failures {
		if now < failures.RestsUntil {
			first = earliest(first, failures.RestsUntil)
		}
	}
	return first
}

// countFailedPage counts an attempt against the records of a lease's page.
func (s *subscription) countFailedPage(l *lease) {
	for _, g := range l.Grants {
		f := s.ensureFeed(g.Feed)
		switch {
		case l.AttemptWaived:
		case len(l.Grants) == 1 && g.Records == 1:
			f.failAlone(g.Through)
		default:
			for w := range g.Windows.All() {
				f.updateFailures(w, g.Through.Stamp, func(failures *failureCount) { failures.Shared++ })
			}
		}
	}
}
