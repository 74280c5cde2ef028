package batch

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// KeyHash is the XXH64 of record i's key.
func (b Batch) KeyHash(i int) uint64 { return xxhash.Sum64(b.Key(i)) }

// Outline is the batch with each body replaced by its KeyHash. It can be sliced,
// merged and sent like any other, but has no records to decode.
func (s Stamped) Outline() Stamped {
	var outline Builder
	outline.Grow(s.Len() * (8 + rowBytes))
	for i := range s.Len() {
		outline.data = outline.data.U64(s.KeyHash(i))
		outline.addRow(s.Window(i), s.Step(i))
	}
	s.Batch = outline.Finish()
	return s
}

// OutlinedHash is KeyHash for an Outline.
func (b Batch) OutlinedHash(i int) uint64 { return binary.BigEndian.Uint64(b.Body(i)) }

// Runs calls emit with each unbroken run of the records that keep accepts, and
// stops at its first error. It asks about each record once, in order.
func (s Stamped) Runs(keep func(i int) bool, emit func(Stamped) error) error {
	for from := 0; from < s.Len(); {
		to := from
		for to < s.Len() && keep(to) {
			to++
		}
		if to > from {
			if err := emit(s.Slice(from, to)); err != nil {
				return err
			}
		}
		from = to + 1
	}
	return nil
}
