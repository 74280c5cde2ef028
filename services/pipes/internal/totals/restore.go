package totals

import (
	"errors"
	"fmt"
	"iter"

	"github.com/whitewater-go/whitewater/internal/format/pane"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// saveRow journals a row, and those of its members that have changed.
func (t *Totals) saveRow(step Step, r *row) {
	step.Save(rowCell(r.id), r.encode())
	r.journaled, r.dirty = true, false
	for i, a := range r.accumulators {
		if b, ok := a.(*bag); ok {
			for _, m := range b.dirty {
				step.Save(memberCell(r.id, i, m))
				m.dirty = false
			}
			b.dirty = nil
		}
	}
}

func (t *Totals) saveTime(step Step) {
	if !t.headDirty {
		return
	}
	t.headDirty = false
	step.Save([]byte{headTag}, t.encodeHead())
	for _, s := range t.sources {
		if s.dirty {
			step.Save(sourceCell(s.id), s.encode(false))
			s.dirty = false
			for i := range s.lanes {
				s.lanes[i].dirty = false
			}
		}
	}
}

// Snapshot yields the whole state, between Steps. Restoring any part of it on top of that state changes nothing.
func (t *Totals) Snapshot() iter.Seq[journal.Change] {
	t.ready()
	return func(yield func(journal.Change) bool) {
		more := true
		cell := func(key, value []byte) bool {
			more = more && yield(journal.Change{Part: journal.Totals, Key: key, Value: value})
			return more
		}
		cell([]byte{headTag}, t.encodeHead())
		for _, s := range t.sources {
			cell(sourceCell(s.id), s.encode(true))
		}
		for _, r := range t.byKey {
			if !cell(rowCell(r.id), r.encode()) {
				return
			}
			for i, a := range r.accumulators {
				if b, ok := a.(*bag); ok {
					b.members.Scan(func(m *member) bool { return cell(memberCell(r.id, i, m)) })
				}
			}
		}
	}
}

// Restore takes one Change. Given all, in order, from any point before a Snapshot, it rebuilds the state.
func (t *Totals) Restore(c journal.Change) error {
	if t.restored == nil {
		t.restored = map[string]*row{}
	}
	d := wire.Decode(c.Value)
	var err error
	switch {
	case c.Part == journal.Panes:
		err = t.restorePane(c.Key, d.Uvarint(), d.Rest())
	case c.Part != journal.Totals:
		return nil
	default:
		err = t.restoreCell(wire.Decode(c.Key), &d)
	}
	if err := errors.Join(err, d.Finish()); err != nil {
		return fmt.Errorf("restoring its totals: %w", err)
	}
	return nil
}

func (t *Totals) restorePane(key []byte, revision uint64, payload []byte) error {
	old, counts := pane.ParseRow(key, payload)
	if !counts || t.panes == nil {
		delete(t.restored, string(key))
		return nil
	}
	r, err := t.fromPane(old, revision)
	t.restored[r.id] = r
	return err
}

func (t *Totals) restoreCell(key wire.Decoder, d *wire.Decoder) error {
	switch tag := key.U8(); {
	case tag == headTag:
		t.decodeHead(d)
	case tag == sourceTag && !d.More():
		delete(t.sourceByID, key.UUID())
	case tag == sourceTag:
		id := key.UUID()
		if t.sourceByID[id] == nil {
			t.sourceByID[id] = newSource(id)
		}
		t.sourceByID[id].decode(d)
	case tag == rowTag && !d.More():
		delete(t.restored, string(key.Rest()))
	case tag == rowTag:
		return t.restoredRow(key.Rest()).decode(d)
	case tag == memberTag:
		return t.restoreMember(&key, d.Uvarint())
	case tag == mergeTag:
		gone := t.restoredRow(key.Rest())
		t.restoredRow(d.Rest()).absorb(gone)
		delete(t.restored, gone.id)
	default:
		return fmt.Errorf("there is no cell of type %q", tag)
	}
	return nil
}

func (t *Totals) restoredRow(id []byte) *row {
	r := t.restored[string(id)]
	if r == nil {
		r = &row{id: string(id), accumulators: t.newAccumulators()}
		t.restored[r.id] = r
	}
	return r
}

func (t *Totals) restoreMember(key *wire.Decoder, count uint64) error {
	r, i := t.restoredRow(key.Blob()), key.Uvarint()
	v, err := decodeValue(key)
	if err != nil {
		return err
	}
	if i < uint64(len(r.accumulators)) {
		if b, ok := r.accumulators[i].(*bag); ok {
			b.recount(b.member(&v), count)
			return nil
		}
	}
	return fmt.Errorf("aggregate %d holds no members", i)
}

// ready ends the restoring. Only then are rows listed by key, which two sessions may share for a moment.
func (t *Totals) ready() {
	if t.restored == nil {
		return
	}
	for _, r := range t.restored {
		r.journaled = true
		t.insert(r)
	}
	for _, s := range t.sourceByID {
		t.sources = append(t.sources, s)
	}
	t.restored = nil
	t.tick(t.clock)
	t.listWaiting()
}
