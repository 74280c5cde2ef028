package progress

import (
	"slices"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// The answer to the fetch that met a gap may be lost, and the frontiers have moved past the gap by then. So pages
// go on carrying it until one of them is acknowledged. A Subscription keeps at most one for each Feed. A page with
// records has room for one, so they take turns.

// skipExpired moves windows past the records that have expired in them.
func (s *subscription) skipExpired(l *lease, expired []grant, by rules) {
	for _, gone := range expired {
		// The gateway saw a window free, and another lease has been granted it since. Moving its frontier
		// would leave that lease with a page of no records and no gap to end it. It is for that lease to skip.
		windows := gone.Windows.Without(s.granted(gone.Feed, l))
		f := s.ensureFeed(gone.Feed)
		if start := f.Start(windows); start < gone.Through.Stamp {
			s.Gap = &api.Gap{FeedID: gone.Feed, After: api.Nanos(start), Through: api.Nanos(gone.Through.Stamp)}
			if by >= keepExpiredPagesAndGaps {
				s.queueGap(*s.Gap)
			}
		}
		f.advanceThrough(windows, gone.Through)
		// A grant that is left with no records would be an empty page for ever.
		emptied := func(g grant) bool { return g.Feed == gone.Feed && !g.Through.After(gone.Through) }
		l.Grants = slices.DeleteFunc(l.Grants, emptied)
	}
	s.Version++
}

func (s *subscription) queueGap(gap api.Gap) {
	i := slices.IndexFunc(s.UnreportedGaps, func(old unreportedGap) bool { return old.FeedID == gap.FeedID })
	if i < 0 {
		s.UnreportedGaps = append(s.UnreportedGaps, unreportedGap{Gap: gap, Since: s.LastGrant})
		return
	}
	old := &s.UnreportedGaps[i]
	old.After = min(old.After, gap.After)
	old.Through = max(old.Through, gap.Through)
	old.Since = s.LastGrant
}

// noteGapReported forgets the gap that an acknowledged page carried.
//
// A page is sent, the gap is met or grows or gets its turn, and then that page is acknowledged. Its member has not
// heard of the gap. Only a page that was granted after all that is sure to have carried it.
func (s *subscription) noteGapReported(acked []grant) {
	if len(s.UnreportedGaps) > 0 && len(acked) > 0 && acked[0].Number > s.UnreportedGaps[0].Since {
		s.UnreportedGaps = s.UnreportedGaps[1:]
		s.beginNextGapsTurn()
	}
}

// forgetGaps drops the gaps of the Feeds that a seek has moved.
func (s *subscription) forgetGaps(moved []place) {
	s.Gap = nil
	s.UnreportedGaps = slices.DeleteFunc(s.UnreportedGaps, func(gap unreportedGap) bool {
		return slices.ContainsFunc(moved, func(p place) bool { return p.Feed == gap.FeedID })
	})
	s.beginNextGapsTurn()
}

func (s *subscription) beginNextGapsTurn() {
	if len(s.UnreportedGaps) > 0 {
		s.UnreportedGaps[0].Since = s.LastGrant
	}
}
