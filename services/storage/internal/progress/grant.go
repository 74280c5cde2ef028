package progress

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
)

// assign carries out the assignment of a command.
func (s *subscription) assign(l *lease, c command) effect {
	a := c.Assignment
	if a == nil {
		return nil
	}
	return func() {
		for _, exhausted := range a.Exhausted {
			s.setAside(exhausted)
		}
		if len(a.Exhausted) > 0 {
			// The reply may be lost. The same fetch, sent again, is then still told what it set aside.
			l.Exhausted = a.Exhausted
			l.ExhaustedBy = c.Request
		}
		for _, cleared := range a.Cleared {
			f := s.ensureFeed(cleared.Feed)
			for w, to := range cleared.To {
				f.advance(order.Window(w), to)
			}
		}
		if !l.hasPage() {
			l.Granted = c.Now
		}
		for _, g := range a.Grants {
			s.addGrant(l, g)
		}
		if len(a.Grants) > 0 {
			l.Limit = a.Limit
			l.Attempt = max(l.Attempt, a.Attempt)
			l.Narrowed = a.Narrowed
		}
	}
}

func (s *subscription) addGrant(l *lease, g grant) {
	s.ensureFeed(g.Feed)
	s.forgetExpiredPages(g.Feed, g.Windows)
	i := slices.IndexFunc(l.Grants, func(old grant) bool { return old.Feed == g.Feed })
	if i < 0 {
		g.Number = s.nextGrantNumber()
		l.Grants = append(l.Grants, g)
		s.Counts.Records += uint64(g.Records)
		return
	}
	// The page is asked for again with a higher limit, while the member may be at work on the smaller one. So it
	// only grows, and keeps its number: the ack of the smaller page is then part of it, and stays good.
	old := &l.Grants[i]
	windows := old.Windows.With(g.Windows)
	if windows == old.Windows && !g.Through.After(old.Through) {
		return
	}
	added := max(g.Records-old.Records, 1)
	old.Windows = windows
	old.Through = order.Later(old.Through, g.Through)
	old.Records += added
	s.Counts.Records += uint64(added)
}

// busy gives the windows of a Feed that other leases hold, or that are resting.
func (s *subscription) busy(feed uuid.UUID, except *lease, now order.Stamp) order.WindowSet {
	busy := s.granted(feed, except)
	for w, failures := range s.peekFeed(feed).Failures {
		if now < failures.RestsUntil {
			busy.Add(w)
		}
	}
	return busy
}

// granted gives the windows of a Feed that other leases hold.
func (s *subscription) granted(feed uuid.UUID, except *lease) (granted order.WindowSet) {
	for _, l := range s.Leases {
		for _, g := range l.Grants {
			if l != except && g.Feed == feed {
				granted = granted.With(g.Windows)
			}
		}
	}
	return granted
}

// countGranted counts the windows that other leases hold, in all Feeds.
func (s *subscription) countGranted(except *lease) (n int) {
	for _, l := range s.Leases {
		for _, g := range l.Grants {
			if l != except {
				n += g.Windows.Len()
			}
		}
	}
	return n
}

// sharers counts the live leases, and the members that have just gone without.
//
// A member that polls has no lease between its polls. A busy one would take all the windows in that time, every
// time, if the poller's share were not left for it.
func (s *subscription) sharers(now order.Stamp) (n int) {
	leases := s.leasesByMember(now)
	for id, m := range s.Members {
		n += leases[id]
		if leases[id] == 0 && m.isStarved(now) {
			n++
		}
	}
	return max(n, 1)
}

// reserved gives the windows that pins keep from a lease. Leases that pin a window
// divide the unpinned ones by their remainders, in the order of their work ids.
func (s *subscription) reserved(l *lease, now order.Stamp) (reserved order.WindowSet) {
	pinning := 1
	rank := 0
	for other := range s.liveLeases(now) {
		if other.Pin == nil || other == l {
			continue
		}
		reserved.Add(*other.Pin)
		pinning++
		if catalog.CompareIDs(other.Work, l.Work) < 0 {
			rank++
		}
	}
	if l.Pin == nil {
		return reserved
	}
	for w := range order.Windows {
		if w != int(*l.Pin) && w%pinning != rank {
			reserved.Add(order.Window(w))
		}
	}
	return reserved
}
