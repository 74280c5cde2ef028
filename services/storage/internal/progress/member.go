package progress

import (
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// idleLife is how long silent members and expired leases are remembered.
	idleLife = time.Hour
	// activeFor is how long a silent member without a lease keeps its place from a new one.
	activeFor = time.Minute
	// starvedFor is how long a share is left for a member that came away with
	// nothing while others had work. It spans the pauses of SDKs that poll.
	starvedFor = 2 * time.Second
)

func (m member) isActive(now order.Stamp) bool { return now < m.Seen.Add(activeFor) }

func (m member) isStarved(now order.Stamp) bool { return now < m.Starved.Add(starvedFor) }

func (m member) isForgettable(now order.Stamp) bool { return m.Seen.Add(idleLife) <= now }

func (s *subscription) noteSeen(id uuid.UUID, now order.Stamp) {
	if m, ok := s.Members[id]; ok {
		m.Seen = now
		s.Members[id] = m
	}
}

// join does nothing without Begin if the Subscription has not started. The caller sees that in the answer.
func (s *subscription) join(args subscriptionArgs, now order.Stamp) (effect, error) {
	if s.needsBegin(args) {
		return nil, nil
	}
	id := args.Holder.Member
	evicted, err := s.memberToEvict(id, now)
	if err != nil {
		return nil, err
	}
	return func() {
		s.start(args.Begin, now)
		delete(s.Members, evicted)
		s.Members[id] = member{Epoch: s.Members[id].Epoch + 1}
		// The member has restarted, and its earlier instance may yet send an ack. These leases end with no
		// expired page, so that ack finds nothing to acknowledge, and the windows are free at once.
		for l := range s.liveLeases(now) {
			if l.Holder.Member == id {
				s.revokePage(l, true)
				l.Expires = now
				s.Version++
			}
		}
	}, nil
}

// memberToEvict finds who must go for a member to join. It is uuid.Nil if there is room.
func (s *subscription) memberToEvict(joining uuid.UUID, now order.Stamp) (uuid.UUID, error) {
	if _, known := s.Members[joining]; known || len(s.Members) < api.MaxMembers {
		return uuid.Nil, nil
	}
	leases := s.leasesByMember(now)
	evicted, found := oldest(s.Members, func(id uuid.UUID, m member) (order.Stamp, bool) {
		return m.Seen, leases[id] == 0 && !m.isActive(now)
	})
	if !found {
		return uuid.Nil, api.Errorf(api.LeaseCapacity, "it has %d active members", api.MaxMembers).
			WithRemedy("run fewer, or join again in a minute")
	}
	return evicted, nil
}

// oldest finds the eligible entry with the earliest stamp. Among equals it takes the least id, so that all
// replicas choose the same.
func oldest[Entry any](
	entries map[uuid.UUID]Entry, age func(uuid.UUID, Entry) (at order.Stamp, eligible bool),
) (oldestID uuid.UUID, found bool) {
	var oldestAt order.Stamp
	for id, entry := range entries {
		at, eligible := age(id, entry)
		older := at < oldestAt || at == oldestAt && catalog.CompareIDs(id, oldestID) < 0
		if eligible && (!found || older) {
			oldestID, oldestAt = id, at
			found = true
		}
	}
	return oldestID, found
}

func (s *subscription) checkMember(h holder) error {
	m, known := s.Members[h.Member]
	switch {
	case !known:
		return api.Errorf(api.StaleLease, "%s is not a member, or has been idle and was forgotten", h.Member).
			WithRemedy("join first")
	case m.Epoch != h.Epoch:
		return api.Errorf(api.StaleLease, "member %s is at epoch %d, not %d", h.Member, m.Epoch, h.Epoch).
			WithRemedy("give each instance a member id of its own, and join again")
	}
	return nil
}
