package engine

import (
	"cmp"
	"fmt"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Apply takes the Feed's next record. No content makes it fail but a journal's of a
// later format. After a failure the State must not be used.
//
// It first does all that Advance would for the record's stamp. A caller bounds its memory by doing that itself.
func (s *State) Apply(at order.Position, record api.Content) error {
	for s.Owes(at.Stamp) {
		if err := s.Advance(at.Stamp); err != nil {
			return err
		}
	}
	if err := s.trimLog(); err != nil {
		return err
	}
	s.Position = at
	if s.def.Manual {
		return s.mutate(record.Payload)
	}
	s.Sequence++
	if err := s.follow(record); err != nil {
		return err
	}
	return s.admitWaiting()
}

// Owes reports whether anything is to be done before a record with the stamp, or a later one.
func (s *State) Owes(through order.Stamp) bool {
	due := s.NextDue()
	return s.Erasing != nil || s.Rework != nil && !s.def.Manual || s.NeedsUpgrade() || due != 0 && due <= through
}

// NextDue is a time before which no row expires and no alteration begins, or zero if none will.
func (s *State) NextDue() order.Stamp {
	expiry := s.NextExpiry()
	if len(s.plans) == 0 {
		return expiry
	}
	return min(cmp.Or(expiry, s.plans[0].At), s.plans[0].At)
}

// Advance does a bounded part of what the State Owes. No record that it has yet to take may be stamped earlier.
// However the parts are cut, and whether they are done now or just before the next record, the outcome is the same.
func (s *State) Advance(through order.Stamp) error {
	if err := s.trimLog(); err != nil {
		return err
	}
	switch expiry := s.NextExpiry(); {
	case s.Erasing != nil:
		return s.erase()
	case s.Rework != nil && !s.def.Manual:
		return s.rework()
	case s.NeedsUpgrade():
		s.beginUpgrade()
	case len(s.plans) == 0:
		return s.expire(through)
	case expiry != 0 && expiry <= s.plans[0].At:
		return s.expire(min(through, s.plans[0].At))
	default:
		s.beginPlan()
	}
	return nil
}

// follow makes a record its key's row or, if it cannot be one, its key's misfit.
func (s *State) follow(record api.Content) error {
	d := newDraft(record.Key, s.Position, nil, nil)
	d.record.Content, d.fresh = record, true
	isTombstone := extract.IsTombstone(d.record.Metadata)
	if !isTombstone || s.shape().HasPrimaryKey() {
		s.readColumns(d)
	}
	if s.shape().HasPrimaryKey() {
		d.key = s.shape().Schema.KeyOf(*d.columns)
	}
	noKey := mutation.CheckSize(d.key, nil)
	if s.Unfit > 0 && (noKey != nil || s.shape().HasPrimaryKey()) {
		if err := s.forget(s.strayKey(record.Key)); err != nil {
			return err
		}
	}
	switch {
	case isTombstone && noKey == nil:
		return s.remove(d.key)
	case isTombstone && s.shape().HasPrimaryKey() && s.shape().Schema.HasPartOfKey(*d.columns):
		return s.removeByPartOfKey(d)
	case isTombstone:
		return s.removeByRecordKey(record.Key)
	case noKey != nil:
		d.wrong, d.hopeless = cmp.Or(d.wrong, noKey), true
		if err := s.attribute(d); err != nil {
			return err
		}
	default:
		d.author = s.authorOf(record.Key, d.key)
		s.KeysDiffer = s.KeysDiffer || d.author != nil
		s.fill(d)
	}
	return s.place(d)
}

// place puts a fresh draft in the stead of whatever its key has.
func (s *State) place(d *draft) error {
	old, err := s.row(d.key)
	if err == nil && !old.present() {
		err = s.forget(d.key)
	}
	if err != nil {
		return err
	}
	lost, err := s.judge(d, old)
	switch {
	case err != nil:
		return err
	case d.wrong == nil && lost == nil:
		s.put(d, old)
	default:
		s.turnAway(d, old, lost)
	}
	return nil
}

// judge finds the claim that a draft would lose, unless it is wrong anyway.
func (s *State) judge(d *draft, old row) (*collision, error) {
	if d.wrong != nil {
		return nil, nil
	}
	return s.collides(old, d.entries)
}

// turnAway leaves a key with no row, since an older one would pass for current, and counts the record.
func (s *State) turnAway(d *draft, old row, lost *collision) {
	s.replace(d.key, old, row{})
	s.setAside(d, lost)
	if lost != nil {
		s.Collisions++
	} else {
		s.skip(d.at, api.AsError(d.wrong).Cause)
	}
}

func (s *State) skip(at order.Position, reason string) {
	s.Skipped++
	s.LastSkipped = fmt.Sprintf("the record at %s: %s", at.Cursor(s.def.Feed), reason)
}

// remove takes away a key's row, or its misfit.
func (s *State) remove(key []byte) error {
	old, err := s.row(key)
	if err != nil || old.present() {
		s.replace(key, old, row{})
		return err
	}
	return s.forget(key)
}

// removeUnasked is remove for a change that has no record of its own. It returns the bytes that it has read.
func (s *State) removeUnasked(key []byte) (size int, err error) {
	held, isRow, err := s.held(key)
	if err != nil {
		return 0, err
	}
	if isRow {
		s.Sequence++
		s.replace(key, held, row{})
	} else if err := s.forget(key); err != nil {
		return 0, err
	}
	return len(held.stored), s.admitWaiting()
}
