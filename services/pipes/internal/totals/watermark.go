package totals

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

// maxAhead is how far past its ingest time an event may be dated, and still count as happening then.
const maxAhead = int64(time.Second)

// Standing is how a record stands to those before it. The zero Standing is behind none.
type Standing struct {
	// Future says that the record is dated too far ahead to move the watermark.
	Future bool

	// judged says that mark holds: the watermark as this record finds it or, under MAX_LATE, the earliest event time.
	judged bool
	mark   int64
	// repeated says that the Pipe has been past the record before.
	repeated bool
	origin   origin
}

// Repeated reports whether the Pipe has been past the record before.
func (s *Standing) Repeated() bool { return s.repeated }

// OutOfTurn is the Standing of a record that is not counted as it is read. It is late only for a window that is gone.
func OutOfTurn(ingest order.Stamp) Standing { return Standing{origin: origin{stamp: int64(ingest)}} }

// Reads names the Feeds that records come from. Until it is idle, one that has had none holds the watermark back.
func (t *Totals) Reads(step Step, feeds []uuid.UUID) {
	t.ready()
	if slices.EqualFunc(t.sources, feeds, func(s *source, id uuid.UUID) bool { return s.id == id }) {
		return
	}
	known := t.sourceByID
	t.sources, t.sourceByID = nil, map[uuid.UUID]*source{}
	for _, id := range feeds {
		t.sourceByID[id] = known[id]
		if known[id] == nil {
			t.sourceByID[id] = newSource(id)
		}
		t.sources = append(t.sources, t.sourceByID[id])
		delete(known, id)
	}
	for id := range known {
		step.Save(sourceCell(id), nil)
	}
}

// Cap keeps the watermark at or before an event time, since Items as early as that may still be on their way.
// It is not saved.
func (t *Totals) Cap(at int64) { t.ceiling = at }

// Observe takes each record that is read from the source, whatever becomes of it, after Advance has reached its stamp.
func (t *Totals) Observe(a *Arrival) Standing {
	stamp := int64(a.Stamp)
	standing := Standing{origin: originOf(a)}
	s := t.sourceByID[a.Feed]
	if s == nil {
		return standing
	}
	l := &s.lanes[a.Window]
	if stamp <= l.stamp {
		standing.repeated = true
		return standing
	}
	l.stamp, l.dirty, s.dirty, t.headDirty = stamp, true, true, true
	t.began = cmp.Or(t.began, t.clock)
	switch t.closing {
	case byClock:
		standing.judged, standing.mark = true, minus(stamp, t.delay)
	case byWatermark:
		s.age(t.clock)
		standing.judged, standing.mark = true, minus(min(s.before(a), t.slowest()), t.delay)
		standing.Future = a.Timed && a.At > plus(stamp, maxAhead)
		if standing.Future {
			s.ahead = true
		} else if a.Timed {
			s.hear(a, min(a.At, stamp), t.clock)
		}
		s.count(a, t.clock)
	case notAtAll:
	}
	return standing
}

func (t *Totals) idleAt(s *source) int64 { return plus(max(s.heard, t.began), t.idle) }

// slowest is the newest event of the slowest Feed that is not idle.
func (t *Totals) slowest() int64 {
	slowest := int64(never)
	for _, s := range t.sources {
		if t.clock < t.idleAt(s) {
			slowest = min(slowest, s.newest)
		}
	}
	return slowest
}

// mark is the event time up to which windows close. It falls back when an idle Feed wakes, which opens none again.
func (t *Totals) mark() int64 {
	if t.closing == byClock {
		return min(minus(t.clock, t.delay), t.ceiling)
	}
	reached, drifted := int64(never), int64(dawn)
	for _, s := range t.sources {
		if t.clock < t.idleAt(s) {
			reached = min(reached, s.settled)
		} else {
			drifted = max(drifted, s.drift(t.clock))
		}
	}
	if reached == never {
		reached = drifted
	}
	return min(minus(reached, t.delay), t.ceiling)
}

// Watermark is the event time up to which a WATERMARK closes windows now, or zero if there is none.
func (t *Totals) Watermark() int64 {
	if t.closing != byWatermark || t.mark() == dawn {
		return 0
	}
	return t.mark()
}

// reaches is the present if mark is at an event time. Otherwise it is the first moment at which, with no further input,
// it may be.
func (t *Totals) reaches(at int64) int64 {
	needed := plus(at, t.delay)
	switch {
	case t.mark() >= at:
		return t.clock
	case at > t.ceiling || needed == never:
		return never
	case t.closing == byClock:
		return needed
	}
	changes, drifts := int64(never), int64(never)
	for _, s := range t.sources {
		if idleAt := t.idleAt(s); t.clock < idleAt {
			changes = min(changes, idleAt)
			if s.settlesAt != 0 {
				changes = min(changes, s.settlesAt)
			}
		}
		drifts = min(drifts, s.driftsTo(needed))
	}
	if changes == never && drifts > t.clock {
		return drifts
	}
	return changes
}

// passed is a watermark that every record to come will find, or a later one.
func (t *Totals) passed() int64 {
	if t.closing == byClock {
		return t.mark()
	}
	if len(t.sources) == 0 {
		return dawn
	}
	passed := int64(never)
	for _, s := range t.sources {
		passed = min(passed, s.passed())
	}
	return min(minus(passed, t.delay), t.ceiling)
}
