package totals

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

// A Feed's order is not quite the order in which its records were written: a batch is cut by range, and each range
// stamps its share by itself. So a record is judged only by those that come before it however the Feed is split:
//
//   - those of its key window,
//   - those of other producers, and
//   - if it is the first of a request, the first records of earlier requests.
//
// That leaves a producer's other key windows, which count once they are maxSkew old. Until then a window is kept,
// though it may have been emitted.

const (
	// maxSkew is how far one range may fall behind another in taking a producer's records.
	maxSkew = int64(5 * time.Minute)
	// settleTime is how long windows wait for the missing share of a batch before they close without it.
	settleTime = int64(time.Second)
	// maxSends bounds the producers of a Feed whose missing shares are awaited.
	maxSends = 16
)

// Arrival is what is known of a record apart from its content.
type Arrival struct {
	Feed uuid.UUID
	order.Position
	Producer uuid.UUID
	// Streamed says that a Producer sent it, and then Base plus Step is its offset. Otherwise it came in a request,
	// and only the first of that has Step 0.
	Streamed bool
	Base     uint64
	Step     uint32
	// At is its event time, if it is Timed. A tombstone is not.
	At    int64
	Timed bool
}

// offsets gives the record's place among those that its producer sent in one order, and that of its batch's first.
func (a *Arrival) offsets() (base, offset uint64) {
	if a.Streamed {
		base = a.Base
	}
	return base, base + uint64(a.Step)
}

// lane is one key window of a Feed: the newest event in it, and the stamp of its last record.
type lane struct {
	newest, stamp int64
	dirty         bool
}

// send counts what has come of a producer's run of records.
type send struct {
	producer         uuid.UUID
	low, high, count uint64
	heard            int64
}

func (s send) whole() bool { return s.count > s.high-s.low }

// source is what is known of time in one Feed.
type source struct {
	id    uuid.UUID
	lanes [order.Windows]lane
	// newest is the latest event, which leader wrote. second is the latest that any other producer did, and opening
	// the latest that began a request.
	newest, second, opening int64
	leader                  uuid.UUID
	// heard is the clock at the last believable event, and ahead says that one from the future has come since.
	heard int64
	ahead bool

	// settled is the newest event that may close windows. While a share is missing, pending follows it at settlesAt.
	settled, pending, settlesAt int64
	sends                       []send
	// aged is what newest was at least maxSkew ago. aging is what it was at agingSince.
	aged, aging, agingSince int64

	dirty bool
}

func newSource(id uuid.UUID) *source {
	s := &source{id: id, newest: dawn, second: dawn, opening: dawn}
	s.settled, s.pending, s.aged, s.aging = dawn, dawn, dawn, dawn
	for i := range s.lanes {
		s.lanes[i].newest = dawn
	}
	return s
}

// age lets events count against every record once they are maxSkew old.
func (s *source) age(clock int64) {
	if clock-s.agingSince < maxSkew {
		return
	}
	s.aged = s.aging
	if clock-s.heard >= maxSkew {
		s.aged = s.newest
	}
	s.aging, s.agingSince = s.newest, clock
}

// passed is the newest event that is before every record to come.
func (s *source) passed() int64 { return max(s.second, s.aged) }

// before is the newest event that is before this record.
func (s *source) before(a *Arrival) int64 {
	newest := max(s.lanes[a.Window].newest, s.passed())
	if a.Producer != s.leader {
		return s.newest
	}
	if !a.Streamed && a.Step == 0 {
		return max(newest, s.opening)
	}
	return newest
}

// hear takes a believable event.
func (s *source) hear(a *Arrival, at, clock int64) {
	s.heard, s.ahead = clock, false
	s.lanes[a.Window].newest = max(s.lanes[a.Window].newest, at)
	if !a.Streamed && a.Step == 0 {
		s.opening = max(s.opening, at)
	}
	switch {
	case a.Producer == s.leader:
		s.newest = max(s.newest, at)
	case at > s.newest:
		s.newest, s.second, s.leader = at, s.newest, a.Producer
	default:
		s.second = max(s.second, at)
	}
}

// count lets events close windows at once, unless records that were sent before them have yet to be read. That only
// spares readers a revision for each of those: the totals come out the same.
func (s *source) count(a *Arrival, clock int64) {
	s.sends = slices.DeleteFunc(s.sends, func(other send) bool {
		return clock-other.heard >= settleTime || other.whole() && other.producer != a.Producer
	})
	base, offset := a.offsets()
	fresh := send{producer: a.Producer, low: base, high: offset}
	i := slices.IndexFunc(s.sends, func(other send) bool { return other.producer == a.Producer })
	if i < 0 {
		s.sends = append(slices.Delete(s.sends, 0, len(s.sends)/maxSends), fresh)
		i = len(s.sends) - 1
	}
	run := &s.sends[i]
	if run.whole() && offset <= run.high { // the next request
		*run = fresh
	}
	run.low, run.high, run.heard = min(run.low, base), max(run.high, offset), clock
	run.count++
	switch {
	case len(s.sends) == 1 && run.whole():
		s.settled, s.settlesAt = s.newest, 0
	case s.settlesAt == 0:
		s.pending, s.settlesAt = s.newest, clock+settleTime
	}
}

// settle stops waiting for the shares that have been missing for settleTime.
func (s *source) settle(clock int64) {
	for s.settlesAt != 0 && s.settlesAt <= clock {
		s.settled, s.pending = s.pending, s.newest
		s.settlesAt += settleTime
		if s.settled == s.newest {
			s.settlesAt = 0
		}
	}
}

// drift is the event time of a Feed that is idle: as if it had gone on with the clock.
func (s *source) drift(clock int64) int64 {
	switch {
	case s.ahead:
		return clock
	case s.newest == dawn:
		return dawn
	}
	return plus(s.newest, clock-s.heard)
}

// driftsTo is when drift will give an event time that it has yet to.
func (s *source) driftsTo(at int64) int64 {
	switch {
	case s.ahead:
		return at
	case s.newest == dawn || at-s.newest < 0: // over 292 years off
		return never
	}
	return plus(s.heard, at-s.newest)
}
