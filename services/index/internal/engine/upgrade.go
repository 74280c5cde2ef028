package engine

import (
	"errors"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// FirstHead is that of a copy with no rows, whose sequences, records and alterations follow those given.
func FirstHead(sequence uint64, after order.Stamp, revision uint64) Head {
	head := Head{Format: format, Sequence: sequence, Revision: revision}
	if after > 0 {
		head.Position = order.EndOf(after)
	}
	return head
}

// NeedsUpgrade reports whether some rows may still have the entries of format 1, which had null for a fraction and
// gave a key no column's type. Such a State must answer no read until Advance has mended that. A manual store's entries
// are as before.
func (s *State) NeedsUpgrade() bool { return s.Format < format && !s.def.Manual }

// beginUpgrade starts to key the rows again, from nothing but themselves.
func (s *State) beginUpgrade() {
	s.RekeyedAt = s.Position
	if !s.def.isIndex() {
		s.Untraced = s.Skipped // such a record left its key's older row in a store
	}
	s.beginRework(*s.shape(), false)
}

// upgradeCollision makes a misfit of a record that lost a claim. Format 1 did not keep it, and kept its key's older row
// in a store. That row is now all that is left of the key, so the misfit has its payload.
func (s *State) upgradeCollision(key []byte, lost collision) error {
	old, err := s.row(key)
	if err != nil {
		return err
	}
	d := newDraft(key, lost.at, old.payload, nil)
	d.hopeless = true
	d.wrong = errors.New(s.taken(lost.Entry) + " in another row; the record is from before the upgrade, " +
		"and is tried again only if it is appended again or rebuilt")
	s.upgradeAuthor(d, old)
	if old.present() {
		s.Sequence++
		s.replace(key, old, row{})
	}
	s.set(append(prefix(spaceCollisions, s.Era), key...), nil)
	s.Colliding--
	s.setAside(d, &lost)
	return nil
}

// upgradeAuthor finds the key of the record that wrote a row, which only a named key over KEY has kept.
func (s *State) upgradeAuthor(d *draft, old row) {
	if !s.shape().HasPrimaryKey() {
		return
	}
	for i, key := range s.shape().Keys {
		if tuple := old.entries.Under(uint8(i)); tuple != nil && key.Extractor.Kind == api.FieldKey {
			d.author = s.authorOf([]byte(scalar.Spelling(tuple.Values()[0])), d.key)
			return
		}
	}
	s.AuthorsUnknown = true
}
