package progress

import (
	"bytes"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// award is what the owner made of an Offer.
type award struct {
	// Cleared moves frontiers over stretches that hold no wanted record, which
	// keeps a quiet window from being searched from ever further back.
	Cleared   []cleared             `json:"cleared,omitempty"`
	Exhausted []storagerpc.SetAside `json:"exhausted,omitempty"`
	Grants    []storagerpc.Grant    `json:"grants,omitempty"`
	Limit     int                   `json:"limit"`
	Attempt   uint64                `json:"attempt,omitempty"`
	Narrowed  bool                  `json:"narrowed,omitempty"`
}

type cleared struct {
	Feed uuid.UUID       `json:"feed"`
	To   frontier.Stamps `json:"to"`
}

// pile is the records of one Feed that a lease could be given.
type pile struct {
	feed  uuid.UUID
	marks frontier.RecordRefs
	// windows are those of the marks, and suspect those that must be narrowed.
	windows, suspect order.WindowSet
}

// plan decides what an Offer gets, and changes nothing. It is nil if that is nothing.
func (s *subscription) plan(call storagerpc.SubscriptionCall, now order.Stamp) *award {
	lease, err := s.held(call, now)
	if err != nil || call.Offer == nil || call.Offer.Rewinds != s.Era || lease.Narrowed && len(lease.Grants) > 0 {
		return nil
	}
	a := &award{Limit: call.Offer.Limit}
	barred, waiting := s.barred(lease, now), 0
	var piles []pile
	for _, backlog := range call.Offer.Backlogs {
		open := backlog.Windows.Without(barred).Without(s.busy(backlog.Feed, lease, now))
		p := s.sift(a, backlog, open, lease, call.Budget, now)
		piles, waiting = append(piles, p), waiting+p.windows.Len()
	}
	share := waiting
	if lease.Pin == nil {
		sharers := s.sharers(now)
		share = (waiting + s.grantedWindows(lease) + sharers - 1) / sharers
	}
	if len(lease.Grants) > 0 || !s.narrow(a, piles) {
		s.deal(a, piles, share)
	}
	if len(a.Cleared)+len(a.Exhausted)+len(a.Grants) == 0 {
		return nil
	}
	return a
}

// deal makes a page of the oldest records of the first share windows. The lease gets
// only those windows that the page has a record of.
func (s *subscription) deal(a *award, piles []pile, share int) {
	room := a.Limit
	for _, p := range piles {
		g, f := storagerpc.Grant{Feed: p.feed}, s.peek(p.feed)
		for _, m := range p.marks {
			if room == 0 {
				break
			}
			if !g.Windows.Has(m.Window) {
				if share == 0 || p.suspect.Has(m.Window) {
					continue
				}
				g.Windows.Add(m.Window)
				share, a.Attempt = share-1, max(a.Attempt, f.attempts(m.Position)+1)
			}
			g.Through, g.Records, room = m.Position, g.Records+1, room-1
		}
		if g.Records > 0 {
			a.Grants = append(a.Grants, g)
		}
	}
}

// grant carries out an award.
func (s *subscription) grant(lease *storagerpc.Lease, c command) effect {
	a := c.Award
	if a == nil {
		return nil
	}
	return func() {
		for _, aside := range a.Exhausted {
			var window order.WindowSet
			window.Add(aside.Window)
			s.forgetLapsed(aside.Feed, window)
			s.setAside(aside)
		}
		if len(a.Exhausted) > 0 {
			lease.Exhausted, lease.ExhaustedBy = a.Exhausted, c.Request
		}
		for _, stretch := range a.Cleared {
			f := s.source(stretch.Feed)
			for w, to := range stretch.To {
				f.advance(order.Window(w), to)
			}
		}
		if len(lease.Grants) == 0 {
			lease.Granted = c.Now
		}
		for _, g := range a.Grants {
			s.source(g.Feed)
			s.forgetLapsed(g.Feed, g.Windows)
			i := slices.IndexFunc(lease.Grants, func(old storagerpc.Grant) bool { return old.Feed == g.Feed })
			if i < 0 {
				s.Grants, s.Counts.Records = s.Grants+1, s.Counts.Records+uint64(g.Records)
				g.Number = s.Grants
				lease.Grants = append(lease.Grants, g)
				continue
			}
			// A page that is asked for again with a higher limit grows, and the ack of the smaller stays good.
			old := &lease.Grants[i]
			if grown := old.Windows.With(g.Windows); grown != old.Windows || g.Through.After(old.Through) {
				added := max(g.Records-old.Records, 1)
				old.Windows, old.Through, old.Records = grown, order.Later(old.Through, g.Through), old.Records+added
				s.Counts.Records += uint64(added)
			}
		}
		if len(a.Grants) > 0 {
			lease.Limit, lease.Attempt, lease.Narrowed = a.Limit, max(lease.Attempt, a.Attempt), a.Narrowed
		}
	}
}

// busy gives the windows of a Feed that other leases hold, or that are resting.
func (s *subscription) busy(feed uuid.UUID, but *storagerpc.Lease, now order.Stamp) (busy order.WindowSet) {
	for w, t := range s.peek(feed).Failures {
		if now < t.RestsUntil {
			busy.Add(w)
		}
	}
	return busy.With(s.granted(feed, but))
}

func (s *subscription) granted(feed uuid.UUID, but *storagerpc.Lease) (granted order.WindowSet) {
	for _, lease := range s.Leases {
		for _, g := range lease.Grants {
			if lease != but && g.Feed == feed {
				granted = granted.With(g.Windows)
			}
		}
	}
	return granted
}

// grantedWindows counts what other leases hold, in all Feeds.
func (s *subscription) grantedWindows(but *storagerpc.Lease) (n int) {
	for _, lease := range s.Leases {
		for _, g := range lease.Grants {
			if lease != but {
				n += g.Windows.Len()
			}
		}
	}
	return n
}

// sharers counts the live leases, and the members that have just gone without.
func (s *subscription) sharers(now order.Stamp) (n int) {
	leases := s.leasesByMember(now)
	for id, m := range s.Members {
		if n += leases[id]; leases[id] == 0 && now < m.Starved.Add(starvedFor) {
			n++
		}
	}
	return max(n, 1)
}

// barred gives the windows that pins keep from a lease. Leases that pin a window
// divide the unpinned ones by their remainders, in the order of their work ids.
func (s *subscription) barred(lease *storagerpc.Lease, now order.Stamp) (barred order.WindowSet) {
	pinning, rank := 1, 0
	for other := range s.live(now) {
		if other.Pin != nil && other != lease {
			barred.Add(*other.Pin)
			if pinning++; bytes.Compare(other.Work[:], lease.Work[:]) < 0 {
				rank++
			}
		}
	}
	for w := range order.Windows {
		if lease.Pin != nil && w != int(*lease.Pin) && w%pinning != rank {
			barred.Add(order.Window(w))
		}
	}
	return barred
}
