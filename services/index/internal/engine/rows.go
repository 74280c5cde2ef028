package engine

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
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
	keys := s.shape().Keys
	return int(e.Named) < len(keys) && keys[e.Named].Unique && !e.Tuple.HasNull()
}

func (s *State) entryPrefix(named uint8) []byte { return append(prefix(spaceEntries, s.Era), named) }

// entry gives what a row's entry is stored as. A claim leaves the row's key out of
// its own, so that one lookup finds the holder.
func (s *State) entry(e mutation.Entry, row []byte) (key, value []byte) {
	key = append(s.entryPrefix(e.Named), e.Tuple...)
	if s.claims(e) {
		return key, bytes.Clone(row)
	}
	return append(key, row...), []byte{}
}

func has(entries mutation.Entries, e mutation.Entry) bool {
	return bytes.Equal(entries.Under(e.Named), e.Tuple)
}

// holder is the key of the row that has a claim, or nil.
func (s *State) holder(claim mutation.Entry) ([]byte, error) {
	return s.get(append(s.entryPrefix(claim.Named), claim.Tuple...))
}

// collides finds the first of the entries that a row other than old holds.
func (s *State) collides(old row, entries mutation.Entries) (*collision, error) {
	for _, e := range entries {
		if !s.claims(e) || has(old.entries, e) {
			continue
		}
		if holder, err := s.holder(e); holder != nil || err != nil {
			return &collision{at: s.Position, Entry: e, holder: holder}, err
		}
	}
	return nil, nil
}

// scanEntries visits some of the engine's own entries, none of which is a claim. The key is the visitor's.
func (s *State) scanEntries(named uint8, span scalar.Span, visit func(tuple scalar.Tuple, key []byte) bool) error {
	under := s.entryPrefix(named)
	return s.scan(span.Under(under), func(entry, _ []byte) (bool, error) {
		tuple, key := scalar.CutTuple(entry[len(under):])
		return visit(tuple, bytes.Clone(key)), nil
	})
}

// keysUnder lists the first keys that scanEntries finds.
func (s *State) keysUnder(named uint8, span scalar.Span, limit int) (keys [][]byte, err error) {
	err = s.scanEntries(named, span, func(_ scalar.Tuple, key []byte) bool {
		keys = append(keys, key)
		return len(keys) < limit
	})
	return keys, err
}

// put replaces a row, at the present sequence.
func (s *State) put(d *draft, old row) {
	entries := s.withOwn(d.entries, d)
	stored := encodeRow(s.Sequence, d.at.Stamp, entries, d.record.Payload)
	s.replace(d.key, old, row{stored: stored, entries: entries, payload: d.record.Payload})
}

// rekey gives a row other entries. To its readers it is the same row.
func (s *State) rekey(key []byte, old row, entries mutation.Entries) {
	if stored := encodeRow(old.sequence, old.stamp, entries, old.payload); !bytes.Equal(stored, old.stored) {
		s.replaceEntries(key, old.entries, entries)
		s.swap(s.rowKey(key), old.stored, stored)
	}
}

// replaceEntries is the one place where entries change.
func (s *State) replaceEntries(key []byte, old, next mutation.Entries) {
	for _, e := range old {
		if has(next, e) {
			continue
		}
		entry, value := s.entry(e, key)
		s.swap(entry, value, nil)
		// Those who wait under a key that is being dropped may be many, so they are left to the Rework.
		if s.Colliding > 0 && s.claims(e) && (s.def.isIndex() || s.shape().Keys[e.Named].Name != "") {
			s.freed = append(s.freed, e)
		}
		if e.Named == namedUnread {
			s.Unread--
		}
	}
	for _, e := range next {
		if has(old, e) {
			continue
		}
		entry, value := s.entry(e, key)
		s.swap(entry, nil, value)
		switch e.Named {
		case namedAge:
			stamp := stampOf(e.Tuple)
			s.Oldest = min(cmp.Or(s.Oldest, stamp), stamp)
		case namedUnread:
			s.Unread++
		}
	}
}

// replace is the one place where a row comes, changes or goes.
func (s *State) replace(key []byte, old, next row) {
	if !old.present() && !next.present() {
		return
	}
	s.replaceEntries(key, old.entries, next.entries)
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
	s.Oldest, s.Unread = 0, 0
	s.log(api.ChangeClear, nil, nil, nil)
}

func (s *State) all(space byte) scalar.Span { return scalar.Prefixed(prefix(space, s.Era)) }

// Audit reads every row, entry and misfit, and fails with ErrDamaged unless they are what
// the Head says. It sees what a checksum cannot: a key that is gone, or is an older version.
func (s *State) Audit() error {
	var digest uint64
	hashes := map[byte]func(key, value []byte) uint64{spaceRows: hash, spaceEntries: hash, spaceMisfits: hashMisfit}
	for space, hashOf := range hashes {
		err := s.scan(s.all(space), func(key, value []byte) (bool, error) {
			digest += hashOf(key, value)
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
