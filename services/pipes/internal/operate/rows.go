package operate

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/tidwall/btree"

	"github.com/whitewater-go/whitewater/internal/format/pane"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// row is one group's totals in one pane. It has no Count once it is gone.
type row struct {
	pane.Row
	// revision counts the times that it has been emitted.
	revision uint64
	// journaled and stored say that an earlier Entry has put it in the journal, and in the store.
	journaled, stored bool
	// dirty says that the next Entry must mention it.
	dirty bool
}

func (r *row) change() journal.Change {
	value := wire.Encoder{}.Uvarint(r.revision).Bytes(r.Payload())
	return journal.Change{Part: journal.Panes, Key: r.Key(), Value: value}
}

// countsRefusals reports whether the row only counts what a limit has refused, and so is exempt from the limits.
func (r *row) countsRefusals() bool {
	return r.Pane == pane.Late && (r.Group == pane.KeyCap || r.Group == pane.ByteCap)
}

// paneRows is the rows of one pane.
type paneRows struct {
	rows map[pane.Group]*row
	// queue holds the remaining rows in order, once the pane has begun to close or expire.
	queue []*row
}

// rows is a window's state.
type rows struct {
	// open have not been emitted. emitted have, and wait out their grace.
	open, emitted btree.Map[int64, *paneRows]
	late          btree.Map[int64, *paneRows]
	// groups counts each group's rows, and bytes what they are charged. Neither counts a limit's own rows.
	groups map[pane.Group]int
	bytes  int64
	count  int
	dirty  []*row
}

func (t *rows) treeFor(index int64, emitted bool) *btree.Map[int64, *paneRows] {
	switch {
	case index == pane.Late:
		return &t.late
	case emitted:
		return &t.emitted
	}
	return &t.open
}

// panesCharge counts what many panes cost against a byte limit, as each may have but one small row.
func (t *rows) panesCharge() int64 {
	const free, each = 4096, 256
	return each * int64(max(t.open.Len()+t.emitted.Len()-free, 0))
}

func (t *rows) find(index int64, emitted bool, group []byte) *row {
	if s, ok := t.treeFor(index, emitted).Get(index); ok {
		return s.rows[pane.Group(group)]
	}
	return nil
}

func (t *rows) insert(r *row) {
	tree := t.treeFor(r.Pane, r.revision > 0)
	s, ok := tree.Get(r.Pane)
	if !ok {
		s = &paneRows{rows: map[pane.Group]*row{}}
		tree.Set(r.Pane, s)
	}
	s.rows[r.Group] = r
	s.queue = nil
	t.account(r, 1)
}

func (t *rows) remove(r *row) {
	tree := t.treeFor(r.Pane, r.revision > 0)
	s, _ := tree.Get(r.Pane)
	delete(s.rows, r.Group)
	if len(s.rows) == 0 {
		tree.Delete(r.Pane)
	}
	t.account(r, -1)
}

// account adds a row to the totals if n is 1, and takes it off if n is -1.
func (t *rows) account(r *row, n int) {
	t.count += n
	if r.countsRefusals() {
		return
	}
	t.bytes += int64(n) * r.Group.Charge()
	t.groups[r.Group] += n
	if t.groups[r.Group] == 0 {
		delete(t.groups, r.Group)
	}
}

// next takes the pane's first row, in the order of row keys, off its queue. The caller removes it.
func (s *paneRows) next() (r *row) {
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
		r.dirty = true
		t.dirty = append(t.dirty, r)
		s.charge(int(r.Group.Charge()))
	}
}

// Flush puts the rows that were touched into the Step's Entry.
func (t *rows) Flush(s *Step) {
	for _, r := range t.dirty {
		visible := r.Count > 0 && r.revision == 0
		if visible {
			s.store(journal.PaneRow(r.Row))
		} else if r.stored {
			s.store(journal.Row{Key: r.Key(), Delete: true})
		}
		if c := r.change(); r.Count > 0 || r.journaled {
			s.change(c.Part, c.Key, c.Value)
		}
		r.journaled = true
		r.stored = visible
		r.dirty = false
	}
	t.dirty = nil
}

// Restore implements Holder.
func (t *rows) Restore(c journal.Change) error {
	if c.Part != journal.Panes {
		return nil
	}
	d := wire.Decode(c.Value)
	revision := d.Uvarint()
	r, _ := pane.ParseRow(c.Key, d.Rest()) // a row that is gone has no Count, which a reader would refuse
	group := []byte(r.Group)
	if old := cmp.Or(t.find(r.Pane, false, group), t.find(r.Pane, true, group)); old != nil {
		t.remove(old)
	}
	if r.Count > 0 {
		t.insert(&row{Row: r, revision: revision, journaled: true, stored: revision == 0})
	}
	return d.Finish()
}

// Snapshot implements Holder.
func (t *rows) Snapshot() iter.Seq[journal.Change] {
	return func(yield func(journal.Change) bool) {
		for _, s := range slices.Concat(t.open.Values(), t.emitted.Values(), t.late.Values()) {
			for _, r := range s.rows {
				if !yield(r.change()) {
					return
				}
			}
		}
	}
}

// Size is how many rows there are, and what they are charged.
func (t *rows) Size() (count int, bytes int64) { return t.count, t.bytes }
