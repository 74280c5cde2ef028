package engine

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func (s *State) rowKey(key []byte) []byte { return append(prefix(spaceRows, s.Era), key...) }

func (s *State) row(key []byte) (row, error) {
	stored, err := s.get(s.rowKey(key))
	return decodeRow(stored), err
}

// claims reports whether only one row may have the entry.
func (s *State) claims(e mutation.Entry) bool {
	return s.def.Keys[e.Named].Unique && !e.Tuple.HasNull()
}

// entry gives what a row's entry is stored as. A claim leaves the row's key out of
// its own, so that one lookup finds the holder.
func (s *State) entry(e mutation.Entry, row []byte) (key, value []byte) {
	key = append(append(prefix(spaceEntries, s.Era), e.Named), e.Tuple...)
	if s.claims(e) {
		return key, bytes.Clone(row)
	}
	return append(key, row...), []byte{}
}

func (r row) has(e mutation.Entry) bool {
	return slices.ContainsFunc(r.entries, func(own mutation.Entry) bool {
		return own.Named == e.Named && bytes.Equal(own.Tuple, e.Tuple)
	})
}

// collides finds the first of the entries that a row other than old holds.
func (s *State) collides(old row, entries mutation.Entries) (*collision, error) {
	for _, e := range entries {
		if !s.claims(e) || old.has(e) {
			continue
		}
		key, _ := s.entry(e, nil)
		if holder, err := s.get(key); holder != nil || err != nil {
			return &collision{at: s.Position, Entry: e, holder: holder}, err
		}
	}
	return nil, nil
}

// put replaces a row, at the present sequence and position.
func (s *State) put(key []byte, old row, entries mutation.Entries, payload []byte) {
	stored := encodeRow(s.Sequence, s.Position.Stamp, entries, payload)
	s.replace(key, old, row{stored: stored, entries: entries, payload: payload})
}

// replace is the one place where rows and their entries change.
func (s *State) replace(key []byte, old, next row) {
	if !old.present() && !next.present() {
		return
	}
	for _, e := range old.entries {
		if !next.has(e) {
			entry, value := s.entry(e, key)
			s.swap(entry, value, nil)
		}
	}
	for _, e := range next.entries {
		if !old.has(e) {
			entry, value := s.entry(e, key)
			s.swap(entry, nil, value)
		}
	}
	s.swap(s.rowKey(key), old.stored, next.stored)
	s.Bytes += int64(len(next.payload) - len(old.payload))
	kind := api.ChangeUpdate
	switch {
	case !old.present():
		kind = api.ChangeInsert
		s.Rows++
		s.Bytes += int64(len(key))
	case !next.present():
		kind = api.ChangeDelete
		s.Rows--
		s.Bytes -= int64(len(key))
	}
	s.log(kind, key, old.payload, next.payload)
}

// swap changes a key that the Digest covers.
func (s *State) swap(key, old, next []byte) {
	s.Digest += hash(key, next) - hash(key, old)
	s.set(key, next)
}

func (s *State) clear() {
	s.Era++
	s.Rows, s.Bytes, s.Digest = 0, 0, 0
	s.log(api.ChangeClear, nil, nil, nil)
}

func (s *State) all(space byte) scalar.Span { return scalar.Prefixed(prefix(space, s.Era)) }

// Audit reads every row and entry, and fails with ErrDamaged unless they are what
// the Head says. It sees what a checksum cannot: a key that is gone, or is an older version.
func (s *State) Audit() error {
	var digest uint64
	for _, space := range []byte{spaceRows, spaceEntries} {
		err := s.scan(s.all(space), func(key, value []byte) (bool, error) {
			digest += hash(key, value)
			return true, nil
		})
		if err != nil {
			return err
		}
	}
	if digest != s.Digest {
		return fmt.Errorf("%w: their digest is %016x, and was %016x when they were written",
			ErrDamaged, digest, s.Digest)
	}
	return nil
}

// Predates reports whether any row was last written at or before the stamp.
func (s *State) Predates(stamp order.Stamp) (found bool, err error) {
	err = s.scan(s.all(spaceRows), func(_, value []byte) (bool, error) {
		found = decodeRow(value).stamp <= stamp
		return !found, nil
	})
	return found, err
}
