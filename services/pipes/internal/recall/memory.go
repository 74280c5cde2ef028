// Package recall is what DEDUPLICATE and JOIN remember: records by value and event time, and when each may be let go.
//
// Its clock is the ingest time of the records, so a backlog passes through the very states that live input would have.
// Each Side has a mark, before which its Feed is not expected to date any more records. A record that the other Side's
// mark has passed is no longer waited on, but it is kept while that costs little. Whatever is let go, Forgot tells.
//
// The package touches no clock, disk or socket. A Memory belongs to one goroutine.
package recall

import (
	"iter"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

// Entries that have been passed are kept for keepFor: up to the limit while a Feed is being loaded with history, which
// often comes file by file, and otherwise up to the limit divided by spareDivisor.
// When nothing else is due, that is looked at every sweepEvery.
const (
	keepFor      = 24 * time.Hour
	spareDivisor = 4
	sweepEvery   = time.Hour
)

// Without an Idle, history is taken to be all there once both Feeds have been silent: for shortSilence if the second
// reaches as far as the first, and otherwise for longSilence, since its next file may be on its way.
const (
	shortSilence = time.Minute
	longSilence  = time.Hour
)

// Rules are a Memory's settings.
type Rules struct {
	// Within is how far apart in event time two records may be.
	Within time.Duration
	// Grace is the ingest time for which a Feed's records may come in any order.
	Grace time.Duration
	// Idle, unless zero, is the silence after which nothing is waited for.
	Idle      time.Duration
	ByteLimit int64
	// Watched says that the Floor must keep up with the clock even when nothing waits.
	Watched bool
}

// Log takes the changes to a Memory, for one journal entry.
type Log interface {
	// Save notes the value of a key. Nil deletes it.
	Save(key, value []byte)
	Full() bool
}

// Overdue ends the wait of an Entry, by giving it another Note or removing it. It reports false, and does neither,
// if the Log has no room.
type Overdue func(*Entry) bool

// Memory holds one Side that looks for its own records, or two that look for each other's.
type Memory struct {
	Rules
	Sides []*Side
	// head is the present one, and saved the last that a Log was given.
	head, saved head
	bytes       int64
}

// New makes an empty Memory of one or two Sides.
func New(rules Rules, sides int) *Memory {
	m := &Memory{Rules: rules}
	for i := range sides {
		m.head.Sides[i] = progress{Newest: longAgo, Ripe: longAgo, Mark: longAgo}
		m.Sides = append(m.Sides, newSide(m, i))
	}
	for i, s := range m.Sides {
		s.other = m.Sides[sides-1-i]
	}
	m.saved = m.head
	return m
}

// Due is when the Memory next has work without input. That may be the greatest Stamp.
func (m *Memory) Due() order.Stamp {
	if m.head.Releasing {
		return 0
	}
	for _, s := range m.Sides {
		clockCounts := m.Idle > 0 || s.pace().followsClock()
		mayBeWhole := s.Pace == behind && m.patience() != never
		clockEndsWait := s.other.Waiting() > 0 && (clockCounts || mayBeWhole)
		clockRaisesFloor := m.Watched && s.Pace != 0 && !m.idle() && (clockCounts || mayBeWhole && !m.whole())
		if !s.resting() || clockEndsWait || clockRaisesFloor {
			return m.next(m.Grace)
		}
	}
	if m.bytes > 0 {
		return m.next(max(sweepEvery/m.Grace, 1) * m.Grace)
	}
	return never
}

func (m *Memory) silence() time.Duration { return time.Duration(m.head.Clock - m.head.Heard) }

func (m *Memory) idle() bool { return m.Idle > 0 && m.silence() >= m.Idle }

// patience is the silence after which history is taken to be whole.
func (m *Memory) patience() time.Duration {
	first, second := m.Sides[0], m.Sides[0].other
	switch {
	case m.Idle > 0 || second.Pace == 0:
		return never
	case shift(second.Newest, m.Within) >= first.Newest:
		return shortSilence
	}
	return longSilence
}

func (m *Memory) whole() bool { return m.silence() >= m.patience() }

// reached is a Side's Mark or, while its history is whole, what that would be if it were live.
func (m *Memory) reached(s *Side) int64 {
	if s.Pace == behind && m.whole() {
		return max(s.Mark, int64(m.head.Clock.Add(-liveLag)))
	}
	return s.Mark
}

func (m *Memory) next(period time.Duration) order.Stamp {
	return order.Stamp(shift(int64(m.head.Clock-m.head.Clock%order.Stamp(period)), period))
}

// Advance does all that is due up to a stamp. It reports false if the Log fills up first.
func (m *Memory) Advance(log Log, to order.Stamp, overdue Overdue) bool {
	for {
		if m.head.Releasing && (!m.endWaits(log, overdue) || !m.release(log)) {
			return false
		}
		m.head.Releasing = false
		if !m.makeRoom(log, overdue) {
			return false
		}
		due := m.Due()
		if due > to || due == never {
			return true
		}
		m.tick(due)
	}
}

func (m *Memory) tick(now order.Stamp) {
	m.head.Clock = now
	m.head.Releasing = true
	for _, s := range m.Sides {
		if !s.Active {
			s.followClock(now.Add(-m.Grace), s.pace())
		}
		s.tick()
	}
}

// endWaits gives every Entry at least the grace, since its partner may have been written just after it.
func (m *Memory) endWaits(log Log, overdue Overdue) bool {
	idle := m.idle()
	for _, s := range m.Sides {
		for from := (&Entry{Time: longAgo}); ; {
			var found *Entry
			s.waiting.Ascend(from, func(e *Entry) bool {
				passed := shift(e.Time, m.Within) < m.reached(s.other)
				if idle || passed && e.since <= m.head.Clock.Add(-m.Grace) {
					found = e
				}
				return found == nil && passed
			})
			if found == nil {
				break
			}
			if log.Full() || !overdue(found) {
				return false
			}
			from = found
		}
	}
	return true
}

func (m *Memory) release(log Log) bool {
	loading := slices.ContainsFunc(m.Sides, func(s *Side) bool { return s.Pace == behind })
	for _, s := range m.Sides {
		for {
			e := s.oldestBefore(s.other.Mark)
			spare := loading || m.bytes <= m.ByteLimit/spareDivisor
			if e == nil || e.Note == Waiting || spare && e.since > m.head.Clock.Add(-keepFor) {
				break
			}
			if log.Full() {
				return false
			}
			s.letGo(log, e)
		}
	}
	return true
}

// makeRoom brings a Memory that is at its limit below it, if it can: first by what the marks have passed, and then by
// what the newest records have. It reports false if the Log fills up first.
func (m *Memory) makeRoom(log Log, overdue Overdue) bool {
	for m.AtLimit() {
		s, e := m.leastNeeded()
		switch {
		case e == nil:
			return true
		case log.Full():
			return false
		case e.Note != Waiting:
			s.letGo(log, e)
		case !overdue(e):
			return false
		}
	}
	return true
}

func (m *Memory) leastNeeded() (*Side, *Entry) {
	for _, s := range m.Sides {
		if e := s.oldestBefore(s.other.Mark); e != nil {
			return s, e
		}
	}
	// A join that starts late would otherwise be filled for good with the second Feed's history.
	if last := m.Sides[len(m.Sides)-1]; last != last.other && last.other.Pace == 0 {
		if e, ok := last.byTime.Min(); ok {
			return last, e
		}
	}
	// What the other Feed is furthest beyond is the least likely to be looked for.
	var side *Side
	var entry *Entry
	var furthest uint64
	for _, s := range m.Sides {
		if e := s.oldestBefore(s.other.Newest); e != nil && uint64(s.other.Newest-e.Time) > furthest {
			side, entry, furthest = s, e, uint64(s.other.Newest-e.Time)
		}
	}
	return side, entry
}

// AtLimit reports whether no Entry may be added.
func (m *Memory) AtLimit() bool { return m.bytes >= m.ByteLimit }

// Floor is the earliest event time that a record of the first Side can have, if it has yet to come or to meet a
// partner, and both Feeds keep to their marks.
func (m *Memory) Floor() int64 {
	if m.idle() {
		return never
	}
	first := m.Sides[0]
	floor := min(m.reached(first), shift(m.reached(first.other), -m.Within))
	if e, ok := first.waiting.Min(); ok {
		return min(floor, e.Time)
	}
	return floor
}

// Flush gives the Log what it has yet to be told.
func (m *Memory) Flush(log Log) {
	if m.head != m.saved {
		log.Save([]byte{headTag}, m.head.encode())
		m.saved = m.head
	}
}

// Restore takes one change that a Log was given. Given all since a Snapshot began, it rebuilds the Memory.
func (m *Memory) Restore(key, value []byte) error {
	if key[0] == headTag {
		err := m.head.decode(value)
		m.saved = m.head
		return err
	}
	s := m.Sides[key[0]-firstSideTag]
	old := s.Find(string(key))
	if old != nil {
		s.delete(old)
	}
	switch {
	case len(value) > noteBytes:
		e, err := decodeEntry(key, value)
		s.insert(e)
		return err
	case len(value) == noteBytes && old != nil: // if the Entry has been trimmed, a Snapshot follows
		old.Note = Note(value[0])
		s.insert(old)
	}
	return nil
}

// Snapshot yields every key with its value.
func (m *Memory) Snapshot() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		more := yield([]byte{headTag}, m.head.encode())
		for _, s := range m.Sides {
			s.byKey.Scan(func(e *Entry) bool {
				more = more && yield([]byte(e.key), e.encode())
				return more
			})
		}
	}
}

// Size is how many Entries there are, and what they are charged.
func (m *Memory) Size() (count int, bytes int64) {
	for _, s := range m.Sides {
		count += s.byKey.Len()
	}
	return count, m.bytes
}
