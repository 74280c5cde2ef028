package recall

import (
	"cmp"
	"iter"
	"strings"
	"time"

	"github.com/tidwall/btree"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

// entryBytes is charged for an Entry and its places in the trees, beside its key and its Body.
const entryBytes = 128

// Entry is one record that is remembered.
type Entry struct {
	// Time is its event time.
	Time int64
	// Body is what its owner keeps of it.
	Body []byte
	// Note is the owner's too. An Entry whose Note is Waiting is not let go.
	Note Note

	key   string
	since order.Stamp
}

// Note says what has come of an Entry so far.
type Note uint8

// Waiting is the Note of an Entry that is Overdue once the other Side has passed it.
const Waiting Note = 1

// Key names the Entry, and sorts it among those of its Side and value.
func (e *Entry) Key() string { return e.key }

func (e *Entry) bytes() int64 { return int64(entryBytes + len(e.key) + len(e.Body)) }

// Side is the records of one input, by value and by time.
type Side struct {
	*progress
	memory *Memory
	tag    byte
	// other is the Side whose records look for these.
	other *Side

	byKey           *btree.BTreeG[*Entry]
	byTime, waiting *btree.BTreeG[*Entry]
}

func newSide(m *Memory, index int) *Side {
	options := btree.Options{NoLocks: true}
	byKey := func(a, b *Entry) bool { return a.key < b.key }
	byTime := func(a, b *Entry) bool {
		return cmp.Or(cmp.Compare(a.Time, b.Time), strings.Compare(a.key, b.key)) < 0
	}
	return &Side{
		progress: &m.head.Sides[index], memory: m, tag: firstSideTag + byte(index),
		byKey:   btree.NewBTreeGOptions(byKey, options),
		byTime:  btree.NewBTreeGOptions(byTime, options),
		waiting: btree.NewBTreeGOptions(byTime, options),
	}
}

// Hear notes that the Side's Feed has a record, whatever comes of it.
func (s *Side) Hear(event int64, ingest order.Stamp) {
	s.hear(event, ingest)
	s.memory.head.Clock = max(s.memory.head.Clock, ingest)
	s.memory.head.Heard = s.memory.head.Clock
}

// Near yields the Entries of a value that lie within reach of a time, in order, beginning after a Key if one is given.
// The Side must not change meanwhile.
func (s *Side) Near(value scalar.Tuple, at int64, after string) iter.Seq[*Entry] {
	within := s.memory.Within
	from := &Entry{key: max(after, entryKey(s.tag, value, shift(at, -within), 0))}
	last := entryKey(s.tag, value, shift(at, within), never)
	return func(yield func(*Entry) bool) {
		s.byKey.Ascend(from, func(e *Entry) bool { return e.key <= last && (e.key == after || yield(e)) })
	}
}

// Find returns the Entry with a Key, or nil.
func (s *Side) Find(key string) *Entry {
	e, _ := s.byKey.Get(&Entry{key: key})
	return e
}

// Forgot reports whether an Entry within reach of a time may have been let go, and gives the time of the latest.
func (s *Side) Forgot(at int64) (through time.Time, forgot bool) {
	return time.Unix(0, s.Gone).UTC(), s.AnyGone && shift(at, -s.memory.Within) <= s.Gone
}

// Add remembers a record.
func (s *Side) Add(log Log, value scalar.Tuple, e Entry) *Entry {
	s.memory.head.Entries++
	e.key = entryKey(s.tag, value, e.Time, s.memory.head.Entries)
	e.since = s.memory.head.Clock
	s.insert(&e)
	log.Save([]byte(e.key), e.encode())
	return &e
}

// SetNote changes an Entry's Note to another than Waiting.
func (s *Side) SetNote(log Log, e *Entry, note Note) {
	if e.Note == note {
		return
	}
	if e.Note == Waiting {
		s.waiting.Delete(e)
	}
	e.Note = note
	log.Save([]byte(e.key), []byte{byte(note)})
}

// Remove takes an Entry out as if it had never come.
func (s *Side) Remove(log Log, e *Entry) {
	s.delete(e)
	log.Save([]byte(e.key), nil)
}

// Waiting counts the Entries with that Note.
func (s *Side) Waiting() int { return s.waiting.Len() }

func (s *Side) insert(e *Entry) {
	s.byKey.Set(e)
	s.byTime.Set(e)
	if e.Note == Waiting {
		s.waiting.Set(e)
	}
	s.memory.bytes += e.bytes()
}

func (s *Side) delete(e *Entry) {
	s.byKey.Delete(e)
	s.byTime.Delete(e)
	if e.Note == Waiting {
		s.waiting.Delete(e)
	}
	s.memory.bytes -= e.bytes()
}

func (s *Side) letGo(log Log, e *Entry) {
	if !s.AnyGone || e.Time > s.Gone {
		s.AnyGone, s.Gone = true, e.Time
	}
	s.Remove(log, e)
}

// oldestBefore returns the earliest Entry, if no record dated at the mark or later can reach it.
func (s *Side) oldestBefore(mark int64) *Entry {
	if e, ok := s.byTime.Min(); ok && shift(e.Time, s.memory.Within) < mark {
		return e
	}
	return nil
}

// pace is how the Side's records come. Until it has had any, it is taken to be like the other at its slowest.
func (s *Side) pace() pace { return cmp.Or(s.Pace, s.other.Slowest) }
