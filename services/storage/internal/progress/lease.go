package progress

import (
	"bytes"
	"iter"
	"maps"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	tick = order.Stamp(time.Second)
	// Silent members and expired leases are forgotten after idleLife. A member that
	// has been silent for activeFor and has no lease gives way to a new one sooner.
	idleLife  = time.Hour
	activeFor = time.Minute
	// starvedFor is how long a share is left for a member that came away with
	// nothing while others had work. It spans the pauses of SDKs that poll.
	starvedFor = 2 * time.Second
)

type member struct {
	Epoch   uint64      `json:"epoch"`
	Seen    order.Stamp `json:"seen"`
	Starved order.Stamp `json:"starved,omitempty"`
}

// live yields leases in no order, so nothing may depend on one.
func (s *subscription) live(now order.Stamp) iter.Seq[*storagerpc.Lease] {
	return func(yield func(*storagerpc.Lease) bool) {
		for _, lease := range s.Leases {
			if now < lease.Expires && !yield(lease) {
				return
			}
		}
	}
}

func (s *subscription) leasesByMember(now order.Stamp) map[uuid.UUID]int {
	counts := map[uuid.UUID]int{}
	for lease := range s.live(now) {
		counts[lease.Holder.Member]++
	}
	return counts
}

// join does nothing without Begin if the Subscription has not started. The caller sees that in the answer.
func (s *subscription) join(call storagerpc.SubscriptionCall, now order.Stamp) (effect, error) {
	if s.Started == 0 && call.Begin == nil {
		return nil, nil
	}
	id, evicted := call.Holder.Member, uuid.Nil
	if _, known := s.Members[id]; !known && len(s.Members) >= api.MaxMembers {
		leases, ok := s.leasesByMember(now), false
		evicted, ok = oldest(s.Members, func(id uuid.UUID, m member) (order.Stamp, bool) {
			return m.Seen, leases[id] == 0 && m.Seen.Add(activeFor) <= now
		})
		if !ok {
			return nil, api.Errorf(api.LeaseCapacity, "it has %d active members", api.MaxMembers).WithRemedy("run fewer, or join again in a minute")
		}
	}
	return func() {
		s.start(call.Begin, now)
		delete(s.Members, evicted)
		s.Members[id] = member{Epoch: s.Members[id].Epoch + 1}
		for lease := range s.live(now) {
			if lease.Holder.Member == id {
				s.revoke(lease, true)
				lease.Expires, s.Version = now, s.Version+1
			}
		}
	}, nil
}

// oldest finds the eligible entry with the earliest stamp, and among equals the least id.
func oldest[V any](entries map[uuid.UUID]V, age func(uuid.UUID, V) (at order.Stamp, eligible bool)) (found uuid.UUID, ok bool) {
	var earliest order.Stamp
	for id, entry := range entries {
		if at, eligible := age(id, entry); eligible && (!ok || at < earliest || at == earliest && bytes.Compare(id[:], found[:]) < 0) {
			found, earliest, ok = id, at, true
		}
	}
	return found, ok
}

func (s *subscription) checkMember(h storagerpc.Holder) error {
	switch m, known := s.Members[h.Member]; {
	case !known:
		return api.Errorf(api.StaleLease, "%s is not a member, or has been idle and was forgotten", h.Member).WithRemedy("join first")
	case m.Epoch != h.Epoch:
		return api.Errorf(api.StaleLease, "member %s is at epoch %d, not %d", h.Member, m.Epoch, h.Epoch).WithRemedy("give each instance a member id of its own, and join again")
	}
	return nil
}

func (s *subscription) checkLeaseRoom(id uuid.UUID, now order.Stamp) error {
	if s.leasesByMember(now)[id] >= api.MaxLeasesPerMember {
		return api.Errorf(api.LeaseCapacity, "member %s has %d live leases", id, api.MaxLeasesPerMember).WithRemedy("acknowledge or release one first")
	}
	return nil
}

func (s *subscription) claim(call storagerpc.SubscriptionCall, now order.Stamp) (effect, error) {
	if err := s.checkMember(call.Holder); err != nil {
		return nil, err
	}
	before := s.Leases[call.Work]
	if before != nil && now < before.Expires {
		if before.Holder == call.Holder && samePin(before.Pin, call.Pin) {
			return func() {}, nil
		}
		return nil, api.Errorf(api.LeaseBusy, "member %s holds a lease on the work %s", before.Holder.Member, call.Work).WithRemedy("claim under a new work id")
	}
	for other := range s.live(now) {
		if call.Pin != nil && samePin(other.Pin, call.Pin) {
			return nil, api.Errorf(api.LeaseBusy, "member %s has pinned key window %d", other.Holder.Member, *call.Pin).WithRemedy("pin another, or none")
		}
	}
	if err := s.checkLeaseRoom(call.Holder.Member, now); err != nil {
		return nil, err
	}
	evicted, room := uuid.Nil, before != nil || len(s.Leases) < api.MaxLeases
	if !room {
		evicted, room = oldest(s.Leases, func(_ uuid.UUID, l *storagerpc.Lease) (order.Stamp, bool) { return l.Expires, l.Expires <= now })
	}
	if !room {
		return nil, api.Errorf(api.LeaseCapacity, "it has %d live leases, one for each key window", api.MaxLeases).WithRemedy("claim again when one has ended")
	}
	return func() {
		lease := &storagerpc.Lease{Work: call.Work, Holder: call.Holder, Epoch: 1, Pin: call.Pin}
		if before != nil {
			lease.Epoch += before.Epoch
		}
		delete(s.Leases, evicted)
		s.extend(lease, call.Ticks, now)
		if s.Leases[call.Work] = lease; lease.Pin != nil {
			s.Version++
		}
	}, nil
}

func samePin(a, b *order.Window) bool { return a == b || a != nil && b != nil && *a == *b }

func (s *subscription) extend(lease *storagerpc.Lease, ticks int, now order.Stamp) {
	expires := now + order.Stamp(ticks)*tick
	if expires < lease.Expires {
		s.Version++ // those who wait for it to end have set their timers too late
	}
	lease.Expires = expires
}

// named finds the lease that a call names, live or not.
func (s *subscription) named(call storagerpc.SubscriptionCall) (*storagerpc.Lease, error) {
	lease := s.Leases[call.Work]
	switch {
	case lease == nil:
		return nil, errStale("there is no lease on the work %s; an ack or a release ends it", call.Work)
	case lease.Holder != call.Holder || lease.Epoch != call.LeaseEpoch:
		return nil, errStale("the lease on the work %s is at epoch %d, with member %s at epoch %d", call.Work, lease.Epoch, lease.Holder.Member, lease.Holder.Epoch)
	}
	return lease, nil
}

// held finds the live lease that a call names.
func (s *subscription) held(call storagerpc.SubscriptionCall, now order.Stamp) (*storagerpc.Lease, error) {
	lease, err := s.named(call)
	if err == nil && lease.Expires <= now {
		return nil, errStale("the lease on the work %s has expired, and its records go to whoever asks next", call.Work)
	}
	return lease, err
}

func errStale(format string, args ...any) error {
	return api.Errorf(api.StaleLease, format, args...).WithRemedy("claim again")
}

func (s *subscription) release(call storagerpc.SubscriptionCall, now order.Stamp) (effect, error) {
	lease, err := s.named(call)
	if err != nil {
		return nil, err
	}
	return func() { s.end(lease, !call.Untried, call.NotAFailure, now) }, nil
}

// end deletes a lease. It was in vain if its member wanted work and has acknowledged none.
func (s *subscription) end(lease *storagerpc.Lease, inVain, blameless bool, now order.Stamp) {
	if m, ok := s.Members[lease.Holder.Member]; ok {
		m.Starved = 0
		if inVain && len(lease.Grants) == 0 && s.grantedWindows(lease) > 0 {
			m.Starved = now
		}
		s.Members[lease.Holder.Member] = m
	}
	s.revoke(lease, inVain && !blameless)
	if delete(s.Leases, lease.Work); lease.Pin != nil {
		s.Version++
	}
}

// revoke frees a lease's windows.
func (s *subscription) revoke(lease *storagerpc.Lease, failed bool) {
	if len(lease.Grants) == 0 {
		return
	}
	if failed {
		s.charge(lease)
	}
	lease.Grants, lease.Limit, lease.Attempt, lease.Narrowed, lease.Excused = nil, 0, 0, false, false
	s.Version++
}

func (s *subscription) transfer(call storagerpc.SubscriptionCall, now order.Stamp) (effect, error) {
	if err := s.checkMember(call.To); err != nil {
		return nil, err
	}
	if lease := s.Leases[call.Work]; lease != nil && lease.Holder == call.To && now < lease.Expires {
		return func() {}, nil
	}
	if call.Holder.Epoch == 0 {
		call.Holder.Epoch = s.Members[call.Holder.Member].Epoch
	}
	lease, err := s.held(call, now)
	if err == nil {
		err = s.checkLeaseRoom(call.To.Member, now)
	}
	if err != nil {
		return nil, err
	}
	return func() {
		if call.Budget.MaxAttempts > 0 {
			s.revoke(lease, true) // the page that follows is narrowed
		} else if len(lease.Grants) > 0 {
			s.charge(lease)
			lease.Attempt++
		}
		s.renumber(lease)
		lease.Holder, lease.Epoch, lease.Exhausted, s.Version = call.To, lease.Epoch+1, nil, s.Version+1
		s.extend(lease, call.Ticks, now)
	}, nil
}

// renumber shuts out the ack of a lease's page, and leaves the lease its windows.
func (s *subscription) renumber(lease *storagerpc.Lease) {
	for i := range lease.Grants {
		s.Grants++
		lease.Grants[i].Number = s.Grants
	}
}

// due reports whether lapse has anything to do.
func (s *subscription) due(now order.Stamp) bool {
	for _, lease := range s.Leases {
		if lease.Expires <= now && len(lease.Grants) > 0 || lease.Expires.Add(idleLife) <= now {
			return true
		}
	}
	_, idle := oldest(s.Members, func(_ uuid.UUID, m member) (order.Stamp, bool) { return m.Seen, m.Seen.Add(idleLife) <= now })
	return idle
}

func (s *subscription) lapse(now order.Stamp, by rules) {
	for _, lease := range s.Leases {
		if now < lease.Expires {
			continue
		}
		if by >= keepLapsedAndUntold && len(lease.Grants) > 0 {
			lease.Lapsed = &storagerpc.LapsedPage{Grants: lease.Grants, Era: s.Era}
		}
		s.revoke(lease, true)
	}
	maps.DeleteFunc(s.Leases, func(_ uuid.UUID, l *storagerpc.Lease) bool { return l.Expires.Add(idleLife) <= now })
	maps.DeleteFunc(s.Members, func(_ uuid.UUID, m member) bool { return m.Seen.Add(idleLife) <= now })
}
