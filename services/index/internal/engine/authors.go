package engine

import (
	"bytes"
	"errors"
	"slices"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

// In a table with a primary key, a row's key comes from its columns. A tombstone with no payload, or a record whose
// payload is no row at all, has only its own key. So a row has an entry for the key of the record that wrote it, its
// author, unless that just spells the row's own.

// authorOf is the tuple of a row's author, or nil if the row needs none.
func (s *State) authorOf(recordKey, rowKey []byte) scalar.Tuple {
	if !s.shape().HasPrimaryKey() || len(recordKey) == 0 || bytes.Equal(s.spelledBy(recordKey), rowKey) {
		return nil
	}
	return authorTuple(recordKey)
}

// spelledBy is the row key that a record's key spells, or nil.
func (s *State) spelledBy(recordKey []byte) []byte {
	if !s.shape().HasPrimaryKey() {
		return nil
	}
	return s.shape().Schema.KeySpelledBy(recordKey)
}

// strayKey is where a record is kept that is no row's, until the next one of its key.
func (s *State) strayKey(recordKey []byte) []byte {
	if spelled := s.spelledBy(recordKey); spelled != nil {
		return stray(spelled)
	}
	return stray(recordKey)
}

func stray(key []byte) []byte {
	return slices.Concat([]byte(strayPrefix), key[:min(len(key), maxStrayBytes)])
}

func isStray(key []byte) bool { return bytes.HasPrefix(key, []byte(strayPrefix)) }

// writtenBy finds what records of a key have left: under the key that it spells, and under the first two others.
func (s *State) writtenBy(recordKey []byte) (spelled []byte, authored [][]byte, err error) {
	if !s.shape().HasPrimaryKey() || len(recordKey) == 0 {
		return nil, nil, nil
	}
	authored, err = s.keysUnder(namedAuthor, scalar.Prefixed(authorTuple(recordKey)), 2)
	spelled = s.spelledBy(recordKey)
	if err != nil || spelled == nil {
		return nil, authored, err
	}
	held, _, err := s.held(spelled)
	// A row of format 1 has no entry whoever wrote it, and customer 7 may have written order 7.
	authorIsUnknown := s.AuthorsUnknown && s.KeysDiffer && held.stamp <= s.RekeyedAt.Stamp
	if !held.present() || held.entries.Under(namedAuthor) != nil || authorIsUnknown {
		spelled = nil
	}
	return spelled, authored, err
}

// attribute gives a key to a record that has none: that of the one row which its predecessors wrote, if there is one.
func (s *State) attribute(d *draft) error {
	spelled, authored, err := s.writtenBy(d.record.Key)
	switch {
	case spelled != nil && len(authored) == 0:
		d.key = spelled
	case spelled == nil && len(authored) == 1:
		d.key, d.author = authored[0], authorTuple(d.record.Key)
	default:
		d.key = s.strayKey(d.record.Key)
	}
	return err
}

// removeByRecordKey removes all that records of a key have left. Those may be many, so Advance does most of it.
func (s *State) removeByRecordKey(recordKey []byte) error {
	spelled, authored, err := s.writtenBy(recordKey)
	if err != nil {
		return err
	}
	if len(authored) > 0 {
		s.Erasing = &Erasure{Author: authorTuple(recordKey)}
	}
	if spelled != nil {
		return s.remove(spelled)
	}
	if len(authored) == 0 && s.AuthorsUnknown && (s.KeysDiffer || s.spelledBy(recordKey) == nil) {
		s.Untraced++
		s.skip(s.Position, "the tombstone has no primary key, by which alone a row from before the upgrade is known")
	}
	return nil
}

// removeByPartOfKey takes a tombstone that names a row, but not in full. It removes the one row that records of its key
// have left, unless that is plainly another. Among several it does not guess, and is set aside.
func (s *State) removeByPartOfKey(d *draft) error {
	spelled, keys, err := s.writtenBy(d.record.Key)
	if err != nil {
		return err
	}
	if spelled != nil {
		keys = append(keys, spelled)
	}
	if len(keys) == 0 || len(keys) == 1 && !s.shape().Schema.Contradicts(*d.columns, keys[0]) {
		return s.removeByRecordKey(d.record.Key)
	}
	d.key, d.hopeless = s.strayKey(d.record.Key), true
	d.wrong = errors.New("the tombstone has only part of a primary key, and so has deleted nothing")
	return s.place(d)
}

// erase goes on with the Erasure.
func (s *State) erase() error {
	keys, err := s.keysUnder(namedAuthor, scalar.Prefixed(s.Erasing.Author), stepRows)
	if len(keys) == 0 {
		s.Erasing = nil
	}
	for spent := 0; len(keys) > 0 && spent < stepBytes && err == nil; keys = keys[1:] {
		var size int
		size, err = s.removeUnasked(keys[0])
		spent += size
	}
	return err
}
