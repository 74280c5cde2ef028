package operate

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/tidwall/btree"

	"github.com/whitewater-go/whitewater/internal/format/pane"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// row is one group's totals in one pane. It has no Count once it is gone.
type row struct {
	pane.Row
	revision uint64
	// journaled and stored say where an earlier Entry has put it, and dirty that the next must mention it.
	journaled, stored, dirty bool
}

// sheet is the rows of one pane.
type sheet struct {
	rows map[pane.Group]*row
	// queue is what remains of them, in order, once they have begun to leave.
	queue []*row
}

// rows is a window's state.
type rows struct {
	// open have not been emitted. emitted have, and wait out their grace.
	open, emitted btree.Map[int64, *sheet]
	late          btree.Map[int64, *sheet]
	// groups counts each group's rows, and bytes what they are charged. Neither counts a limit's own rows.
	groups map[pane.Group]int
	bytes  int64
	count  int
	dirty  []*row
}

func (t *rows) shelf(index int64, emitted bool) *btree.Map[int64, *sheet] {
	switch {
	case index == pane.Late:
		return &t.late
	case emitted:
		return &t.emitted
	}
	return &t.open
}

// sheetsCharge counts what many panes cost against a byte limit, as each may have but one small row.
func (t *rows) sheetsCharge() int64 {
	const free, each = 4096, 256
	return each * int64(max(t.open.Len()+t.emitted.Len()-free, 0))
}

func (t *rows) find(index int64, emitted bool, group []byte) *row {
	if s, ok := t.shelf(index, emitted).Get(index); ok {
		return s.rows[pane.Group(group)]
	}
	return nil
}

func (t *rows) insert(r *row) {
	shelf := t.shelf(r.Pane, r.revision > 0)
	s, ok := shelf.Get(r.Pane)
	if !ok {
		s = &sheet{rows: map[pane.Group]*row{}}
		shelf.Set(r.Pane, s)
	}
	s.rows[r.Group], s.queue = r, nil
	t.tally(r, 1)
}

func (t *rows) remove(r *row) {
	shelf := t.shelf(r.Pane, r.revision > 0)
	s, _ := shelf.Get(r.Pane)
	if delete(s.rows, r.Group); len(s.rows) == 0 {
		shelf.Delete(r.Pane)
	}
	t.tally(r, -1)
}

func (t *rows) tally(r *row, n int) {
	if t.count += n; r.Pane == pane.Late && (r.Group == pane.KeyCap || r.Group == pane.ByteCap) {
		return
	}
	t.bytes += int64(n) * r.Group.Charge()
	if t.groups[r.Group] += n; t.groups[r.Group] == 0 {
		delete(t.groups, r.Group)
	}
}

// next takes the sheet's first row, in the order of row keys, off its queue. The caller removes it.
func (s *sheet) next() (r *row) {
	if len(s.queue) == 0 {
		s.queue = slices.SortedFunc(maps.Values(s.rows), func(a, b *row) int {
			return cmp.Or(cmp.Compare(len(a.Group), len(b.Group)), cmp.Compare(a.Group, b.Group))
		})
	}
	r, s.queue = s.queue[0], s.queue[1:]
	return r
}

// touch has the Step's Entry mention the row.
func (t *rows) touch(s *Step, r *row) {
	if !r.dirty {
		r.dirty, t.dirty = true, append(t.dirty, r)
		s.bytes, s.items = s.bytes+int(r.Group.Charge()), s.items+1
	}
}

// flush puts the rows that were touched into the Step's Entry.
func (t *rows) flush(s *Step) {
	for _, r := range t.dirty {
		change, visible := journal.Change{Row: r.Row, Revision: r.revision}, r.Count > 0 && r.revision == 0
		if visible {
			change.Effect = journal.Put
		} else if r.stored {
			change.Effect = journal.Delete
		}
		if change.Effect != journal.None {
			s.entry.StoreSequence++
		}
		if r.Count > 0 || r.journaled {
			s.entry.Changes = append(s.entry.Changes, change)
		}
		r.journaled, r.stored, r.dirty = true, visible, false
	}
	t.dirty = nil
}

// Restore takes the Changes of an Entry. Given every Entry since a Snapshot began, it rebuilds the state.
func (t *rows) Restore(changes []journal.Change) {
	for _, c := range changes {
		group := []byte(c.Group)
		if old := cmp.Or(t.find(c.Pane, false, group), t.find(c.Pane, true, group)); old != nil {
			t.remove(old)
		}
		if c.Count > 0 {
			t.insert(&row{Row: c.Row, revision: c.Revision, journaled: true, stored: c.Revision == 0})
		}
	}
}

// Snapshot yields every row as a Change without an Effect, an Entry's worth at a time.
func (t *rows) Snapshot() iter.Seq[[]journal.Change] {
	return func(yield func([]journal.Change) bool) {
		var changes []journal.Change
		var bytes int64
		for _, s := range slices.Concat(t.open.Values(), t.emitted.Values(), t.late.Values()) {
			for _, r := range s.rows {
				changes, bytes = append(changes, journal.Change{Row: r.Row, Revision: r.revision}), bytes+r.Group.Charge()
				if bytes < maxStepBytes/2 {
					continue
				}
				if !yield(changes) {
					return
				}
				changes, bytes = nil, 0
			}
		}
		if len(changes) > 0 {
			yield(changes)
		}
	}
}

// Size is how many rows there are, and what they are charged.
func (t *rows) Size() (count int, bytes int64) { return t.count, t.bytes }
