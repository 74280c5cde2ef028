package progress

import (
	"cmp"
	"iter"
	"maps"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// tick is the unit of a lease's length.
const tick = order.Stamp(time.Second)

func (l *lease) isLive(now order.Stamp) bool { return now < l.Expires }

func (l *lease) isForgettable(now order.Stamp) bool { return l.Expires.Add(idleLife) <= now }

func (l *lease) hasPage() bool { return len(l.Grants) > 0 }

// liveLeases yields them in no order, so nothing may depend on one.
func (s *subscription) liveLeases(now order.Stamp) iter.Seq[*lease] {
	return func(yield func(*lease) bool) {
		for _, l := range s.Leases {
			if l.isLive(now) && !yield(l) {
				return
			}
		}
	}
}

func (s *subscription) leasesByMember(now order.Stamp) map[uuid.UUID]int {
	leases := map[uuid.UUID]int{}
	for l := range s.liveLeases(now) {
		leases[l.Holder.Member]++
	}
	return leases
}

// namedLease finds the lease that a call names, live or not.
func (s *subscription) namedLease(args subscriptionArgs) (*lease, error) {
	l := s.Leases[args.Work]
	switch {
	case l == nil:
		return nil, errStaleLease("there is no lease on the work %s; an ack or a release ends it", args.Work)
	case l.Holder != args.Holder || l.Epoch != args.LeaseEpoch:
		return nil, errStaleLease("the lease on the work %s is at epoch %d, with member %s at epoch %d",
			args.Work, l.Epoch, l.Holder.Member, l.Holder.Epoch)
	}
	return l, nil
}

// liveLease finds the live lease that a call names.
func (s *subscription) liveLease(args subscriptionArgs, now order.Stamp) (*lease, error) {
	l, err := s.namedLease(args)
	if err == nil && !l.isLive(now) {
		return nil, errLeaseExpired(args.Work)
	}
	return l, err
}

func errLeaseExpired(work uuid.UUID) error {
	return errStaleLease("the lease on the work %s has expired, and its records go to whoever asks next", work)
}

func errStaleLease(format string, args ...any) error {
	return api.Errorf(api.StaleLease, format, args...).WithRemedy("claim again")
}

func (s *subscription) claim(args subscriptionArgs, now order.Stamp) (effect, error) {
	if err := s.checkMember(args.Holder); err != nil {
		return nil, err
	}
	previous := s.Leases[args.Work]
	if previous != nil && previous.isLive(now) {
		// The reply to the member's first claim was lost. It gets the same lease, with any page that it has.
		if previous.Holder == args.Holder && samePin(previous.Pin, args.Pin) {
			return receiptOnly, nil
		}
		return nil, api.Errorf(api.LeaseBusy, "member %s holds a lease on the work %s",
			previous.Holder.Member, args.Work).WithRemedy("claim under a new work id")
	}
	if err := cmp.Or(s.checkPinFree(args.Pin, now), s.checkLeaseRoom(args.Holder.Member, now)); err != nil {
		return nil, err
	}
	evicted, err := s.leaseToEvict(args.Work, now)
	if err != nil {
		return nil, err
	}
	return func() {
		l := &lease{Work: args.Work, Holder: args.Holder, Epoch: 1, Pin: args.Pin}
		if previous != nil {
			l.Epoch += previous.Epoch
		}
		delete(s.Leases, evicted)
		s.extend(l, args.Ticks, now)
		s.Leases[args.Work] = l
		if l.Pin != nil {
			s.Version++
		}
	}, nil
}

func samePin(a, b *order.Window) bool {
	if a == nil || b == nil {
		return a == b
	}
	return *a == *b
}

func (s *subscription) checkPinFree(pin *order.Window, now order.Stamp) error {
	for other := range s.liveLeases(now) {
		if pin != nil && samePin(other.Pin, pin) {
			return api.Errorf(api.LeaseBusy, "member %s has pinned key window %d", other.Holder.Member, *pin).
				WithRemedy("pin another, or none")
		}
	}
	return nil
}

func (s *subscription) checkLeaseRoom(member uuid.UUID, now order.Stamp) error {
	if s.leasesByMember(now)[member] >= api.MaxLeasesPerMember {
		return api.Errorf(api.LeaseCapacity, "member %s has %d live leases", member, api.MaxLeasesPerMember).
			WithRemedy("acknowledge or release one first")
	}
	return nil
}

// leaseToEvict finds the expired lease that must go for the work to have one. It is uuid.Nil if there is room.
func (s *subscription) leaseToEvict(work uuid.UUID, now order.Stamp) (uuid.UUID, error) {
	if s.Leases[work] != nil || len(s.Leases) < api.MaxLeases {
		return uuid.Nil, nil
	}
	evicted, found := oldest(s.Leases, func(_ uuid.UUID, l *lease) (order.Stamp, bool) {
		return l.Expires, !l.isLive(now)
	})
	if !found {
		return uuid.Nil, api.Errorf(api.LeaseCapacity, "it has %d live leases, one for each key window", api.MaxLeases).
			WithRemedy("claim again when one has ended")
	}
	return evicted, nil
}

func (s *subscription) extend(l *lease, ticks int, now order.Stamp) {
	expires := now + order.Stamp(ticks)*tick
	if expires < l.Expires {
		// Other members' long polls have set their timers for the old expiry, and would wake too late.
		s.Version++
	}
	l.Expires = expires
}

func (s *subscription) release(args subscriptionArgs, now order.Stamp) (effect, error) {
	l, err := s.namedLease(args)
	if err != nil {
		return nil, err
	}
	return func() { s.endLease(l, !args.Untried, args.NotAFailure, now) }, nil
}

// endLease deletes a lease. It was unproductive if its member wanted work, and has acknowledged none.
func (s *subscription) endLease(l *lease, unproductive, notAFailure bool, now order.Stamp) {
	if m, ok := s.Members[l.Holder.Member]; ok {
		m.Starved = 0
		if unproductive && !l.hasPage() && s.countGranted(l) > 0 {
			m.Starved = now
		}
		s.Members[l.Holder.Member] = m
	}
	s.revokePage(l, unproductive && !notAFailure)
	delete(s.Leases, l.Work)
	if l.Pin != nil {
		s.Version++
	}
}

// revokePage frees a lease's windows.
func (s *subscription) revokePage(l *lease, failed bool) {
	if !l.hasPage() {
		return
	}
	if failed {
		s.countFailedPage(l)
	}
	l.Grants = nil
	l.Limit = 0
	l.Attempt = 0
	l.Narrowed = false
	l.AttemptWaived = false
	s.Version++
}

func (s *subscription) transfer(args subscriptionArgs, now order.Stamp) (effect, error) {
	if err := s.checkMember(args.To); err != nil {
		return nil, err
	}
	if l := s.Leases[args.Work]; l != nil && l.Holder == args.To && l.isLive(now) {
		return receiptOnly, nil
	}
	if args.Holder.Epoch == 0 {
		args.Holder.Epoch = s.Members[args.Holder.Member].Epoch
	}
	l, err := s.liveLease(args, now)
	if err != nil {
		return nil, err
	}
	if err := s.checkLeaseRoom(args.To.Member, now); err != nil {
		return nil, err
	}
	return func() {
		if args.Budget.MaxAttempts > 0 {
			s.revokePage(l, true) // the page that follows is narrowed
		} else if l.hasPage() {
			s.countFailedPage(l)
			l.Attempt++
		}
		// The first holder's ack may still be on its way. The new epoch and the new numbers both refuse it.
		s.renumber(l)
		l.Holder = args.To
		l.Epoch++
		l.Exhausted = nil
		s.Version++
		s.extend(l, args.Ticks, now)
	}, nil
}

// renumber shuts out the ack of a lease's page, and leaves the lease its windows.
func (s *subscription) renumber(l *lease) {
	for i := range l.Grants {
		l.Grants[i].Number = s.nextGrantNumber()
	}
}

func (s *subscription) nextGrantNumber() uint64 {
	s.LastGrant++
	return s.LastGrant
}

// hasExpiryDue reports whether expire has anything to do.
func (s *subscription) hasExpiryDue(now order.Stamp) bool {
	for _, l := range s.Leases {
		if !l.isLive(now) && l.hasPage() || l.isForgettable(now) {
			return true
		}
	}
	for _, m := range s.Members {
		if m.isForgettable(now) {
			return true
		}
	}
	return false
}

func (s *subscription) expire(now order.Stamp, by rules) {
	for _, l := range s.Leases {
		if l.isLive(now) {
			continue
		}
		if by >= keepExpiredPagesAndGaps && l.hasPage() {
			l.ExpiredPage = &expiredPage{Grants: l.Grants, Rewinds: s.Rewinds}
		}
		s.revokePage(l, true)
	}
	maps.DeleteFunc(s.Leases, func(_ uuid.UUID, l *lease) bool { return l.isForgettable(now) })
	maps.DeleteFunc(s.Members, func(_ uuid.UUID, m member) bool { return m.isForgettable(now) })
}
