// Package engine computes a StateStore or an Index from its Feed: ordered rows, their
// entries under named keys, and the place in the Feed that they reflect.
//
// The same records always give the same rows, however they were batched and whenever
// they were saved, so copies agree without talking to each other.
//
// The package touches no clock, disk or socket: a State is changes in memory over
// a Base that its owner reads for it, and saves them into.
package engine

import (
	"encoding/binary"
	"errors"
	"iter"

	"github.com/google/uuid"
	"github.com/tidwall/btree"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Definition says how records become rows.
type Definition struct {
	// Copy is the same on all nodes that compute the same rows.
	Copy uuid.UUID
	Feed uuid.UUID
	// Shape is the one that the generation began with. A Head has any later one.
	mutation.Shape
	// Manual says that the Feed is a journal of mutations.
	Manual bool
	// Fields, if set, make an Index, whose one unnamed key they fill.
	Fields         []api.Field
	ChangelogBytes int64
}

func (d *Definition) isIndex() bool { return len(d.Fields) > 0 }

// Outlived reports whether the keys that begin like this one will never be read again.
func (h Head) Outlived(key []byte) bool {
	era := binary.BigEndian.Uint32(key[1:])
	switch key[0] {
	case spaceRows, spaceEntries, spaceMisfits:
		return era < h.Era
	case spaceReceipts:
		return era+1 < h.day()
	}
	return false
}

// Outlives reports whether more keys are Outlived than were under an earlier Head.
func (h Head) Outlives(earlier Head) bool { return h.Era != earlier.Era || h.day() != earlier.day() }

// ErrDamaged marks saved keys that contradict each other, or their Head.
var ErrDamaged = errors.New("the rows are damaged")

// Visit takes one key of a scan and says whether to go on. The key does not outlive the call.
type Visit func(key, value []byte) (more bool, err error)

// Base is the saved keys, at one moment. The values that it gives are the caller's.
type Base interface {
	// Get returns nil if there is no such key.
	Get(key []byte) ([]byte, error)
	Scan(span scalar.Span, visit Visit) error
	// ScanBack is Scan from the last key to the first. The span has an end.
	ScanBack(span scalar.Span, visit Visit) error
}

// State is a copy's rows. It belongs to one goroutine until it is frozen, as a New one is.
type State struct {
	Head
	def  *Definition
	base Base
	// pending holds the changes since the last save. A nil value is a deletion.
	pending      *btree.Map[string, []byte]
	pendingBytes int
	// recent holds the changes of the last save, so that a row which is written often is never looked up on disk.
	recent *btree.Map[string, []byte]
	// chunk holds the changes that are not yet under a key, up to chunkLast.
	chunk     []byte
	chunkLast uint64
	// trimmedTo is the LogBytes that the last trim left.
	trimmedTo int64
	// freed holds the claims that the change under way has given up, and that a misfit may be waiting for.
	freed []mutation.Entry
	// plans are the alterations that have yet to begin, in order.
	plans []Plan
	// readAt is the time of a read.
	readAt order.Stamp
}

// New makes the State that was saved with the Head.
func New(def *Definition, head Head) *State {
	return &State{Head: head, def: def, pending: new(btree.Map[string, []byte])}
}

// Saved is the State to go on with once what is Pending has been saved.
func (s *State) Saved() *State {
	next := New(s.def, s.Head)
	next.recent = s.pending
	return next
}

// Remembers reports whether the State holds saved changes, which a New one would not.
func (s *State) Remembers() bool { return s.recent != nil }

// On returns the State over a Base that holds its last save, and perhaps some of
// what is pending. The two share their changes, so go on with only one.
func (s State) On(base Base) *State {
	s.base = base
	return &s
}

// Fork returns a State to change, in constant time. The original must not change while the Fork is in use.
func (s *State) Fork() *State {
	s.closeChunk()
	fork := *s
	pending := *s.pending // copying a tree writes to its header, which readers may share
	fork.pending = pending.Copy()
	return &fork
}

// Freeze ends the changes to a State. Any goroutine may then read it, Fork it, or list what is Pending.
func (s *State) Freeze() *State {
	s.closeChunk()
	return s.On(nil)
}

// Pending yields the changes to save with the Head, in key order. A nil value is a
// deletion. Once they are saved, go on with Saved or a New State.
func (s *State) Pending() iter.Seq2[string, []byte] { return s.pending.Scan }

// PendingSize is how many changes are pending, and at most how many bytes they hold.
func (s *State) PendingSize() (changes, bytes int) { return s.pending.Len(), s.pendingBytes }

func (s *State) get(key []byte) ([]byte, error) {
	if value, ok := s.pending.Get(string(key)); ok {
		return value, nil
	}
	if s.recent != nil {
		if value, ok := s.recent.Get(string(key)); ok {
			return value, nil
		}
	}
	return s.base.Get(key)
}

func (s *State) set(key, value []byte) {
	s.pendingBytes += len(key) + len(value)
	if old, replaced := s.pending.Set(string(key), value); replaced {
		s.pendingBytes -= len(key) + len(old)
	}
}

// scan merges the pending changes into a scan of the Base.
func (s *State) scan(span scalar.Span, visit Visit) error {
	if span.Empty() {
		return nil
	}
	changes := s.pending.Iter()
	hasChange := changes.Seek(string(span.From))
	more := true
	visitPendingBefore := func(until []byte) (err error) {
		for ; hasChange && more && err == nil && changes.Key() < string(until); hasChange = changes.Next() {
			if value := changes.Value(); value != nil {
				more, err = visit([]byte(changes.Key()), value)
			}
		}
		return err
	}
	err := s.base.Scan(span, func(key, value []byte) (_ bool, err error) {
		if err := visitPendingBefore(key); err != nil || !more {
			return false, err
		}
		overwritten := hasChange && changes.Key() == string(key)
		if !overwritten {
			more, err = visit(key, value)
		}
		return more, err
	})
	if err != nil {
		return err
	}
	return visitPendingBefore(span.To)
}

// Dump visits all the keys that another copy needs, with the Head, to go on from here.
func (s *State) Dump(visit Visit) error {
	return s.scan(scalar.Span{To: []byte{0xFF}}, func(key, value []byte) (bool, error) {
		if s.Outlived(key) {
			return true, nil
		}
		return visit(key, value)
	})
}
