package totals

import (
	"encoding/binary"

	"github.com/tidwall/btree"

	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// stepCopies is about how often a row's bytes are in a Step: as state, in the table, emitted, and spelled as JSON.
const stepCopies = 4

// row is one group's totals in one window.
type row struct {
	// key is its key in the table. id names it in the journal, and stays when a session's start moves.
	key, id string
	span
	count uint64
	// revision counts the times that it has been emitted.
	revision     uint64
	accumulators []accumulator
	flags
}

type flags struct {
	closed bool
	// stored says that the table has it, and stale that the table lacks its latest change.
	stored, stale bool
	// tally says that it only counts late or refused records, and exempt that no limit applies to it.
	tally, exempt bool
	// journaled says that the journal has it, and dirty that the Step has yet to save it.
	journaled, dirty bool
	// revised says that the record in hand has changed it since it was emitted.
	revised bool
}

// rows is the totals, and the ways to find them.
type rows struct {
	byKey map[string]*row
	// open and closed are in the order in which windows end. They are empty if no window ever leaves the state.
	open, closed *btree.BTreeG[*row]
	// sessions is in the order of keys, so by group and start.
	sessions *btree.BTreeG[*row]
	// groups counts the rows of each group that have not closed, if there is a LIMIT KEYS.
	groups map[string]int
	bytes  int64
	dirty  []*row
	// waiting are stale rows that Advance has yet to publish.
	waiting []*row
}

func newRows() rows {
	options := btree.Options{NoLocks: true}
	byEnd := func(a, b *row) bool { return a.end < b.end || a.end == b.end && a.key < b.key }
	return rows{
		byKey:    map[string]*row{},
		open:     btree.NewBTreeGOptions(byEnd, options),
		closed:   btree.NewBTreeGOptions(byEnd, options),
		sessions: btree.NewBTreeGOptions(func(a, b *row) bool { return a.key < b.key }, options),
		groups:   map[string]int{},
	}
}

// Size is how many rows there are, and what they count towards the byte limit.
func (t *Totals) Size() (count int, bytes int64) {
	t.ready()
	return len(t.byKey), t.bytes
}

// newRow makes one that has no records, and is in no list.
func (t *Totals) newRow(key string, w span) *row {
	return &row{key: key, id: t.newID(key), span: w, accumulators: t.newAccumulators()}
}

// lacksOnlyRow is for a table with no groups and no windows. As in SQL, that has a row even if no record is counted.
func (t *Totals) lacksOnlyRow() bool {
	return len(t.byKey) == 0 && t.table != nil && !t.windowed && len(t.table.By) == 0
}

func (t *Totals) insertOnlyRow() *row {
	r := t.newRow(onlyKey, span{dawn, never})
	r.stale = true
	t.insert(r)
	return r
}

func (t *Totals) newID(key string) string {
	if t.panes != nil {
		return key
	}
	t.lastID++
	return string(binary.AppendUvarint(nil, t.lastID))
}

func (t *Totals) size(r *row) int64 {
	if r.exempt {
		return 0
	}
	bytes := t.rowBytes + len(r.key)
	for _, a := range r.accumulators {
		bytes += a.size()
	}
	return int64(bytes)
}

// weight is about how long the row is when it is written out.
func weight(r *row) int {
	bytes := len(r.key) + valueBytes
	for _, a := range r.accumulators {
		bytes += a.weight()
	}
	return bytes
}

// insert adds a row to the state, and remove takes it out. Its key, span and closed change only in between.
func (t *Totals) insert(r *row) {
	t.byKey[r.key] = r
	t.bytes += t.size(r)
	if t.gap > 0 {
		t.sessions.Set(r)
	}
	t.list(r)
}

func (t *Totals) remove(r *row) {
	delete(t.byKey, r.key)
	t.bytes -= t.size(r)
	if t.gap > 0 {
		t.sessions.Delete(r)
	}
	t.unlist(r)
}

func (t *Totals) list(r *row) {
	if tree := t.treeOf(r); tree != nil {
		tree.Set(r)
	}
	t.countGroup(r, 1)
}

func (t *Totals) unlist(r *row) {
	if tree := t.treeOf(r); tree != nil {
		tree.Delete(r)
	}
	t.countGroup(r, -1)
}

func (t *Totals) treeOf(r *row) *btree.BTreeG[*row] {
	switch {
	case r.closed:
		return t.closed
	case r.tally || !t.closes && !t.yields && t.lifetime == 0:
		return nil
	}
	return t.open
}

func (t *Totals) countGroup(r *row, n int) {
	if t.keyLimit == 0 || r.closed || r.exempt {
		return
	}
	group := t.form.group(r.key)
	t.groups[group] += n
	if t.groups[group] == 0 {
		delete(t.groups, group)
	}
}

// touch has the Step save the row.
func (t *Totals) touch(step Step, r *row) {
	if !r.dirty {
		r.dirty, t.headDirty = true, true
		t.dirty = append(t.dirty, r)
		step.Reserve(stepCopies * weight(r))
	}
}

// drop takes a row out of the state and the journal, but not out of the table.
func (t *Totals) drop(step Step, r *row) {
	t.remove(r)
	t.unsave(step, r)
	r.dirty, r.stale, t.headDirty = false, false, true
}

func (t *Totals) unsave(step Step, r *row) {
	if r.journaled {
		r.journaled = false
		step.Save(rowCell(r.id), nil)
	}
}

func (t *Totals) unstore(step Step, r *row) {
	if r.stored {
		r.stored = false
		step.Store(journal.Row{Key: t.form.storeKey(r), Delete: true})
	}
}

// withdraw takes a row out of the table, and out of whatever follows the emitted records.
func (t *Totals) withdraw(step Step, r *row) {
	t.unstore(step, r)
	if r.revision > 0 {
		step.Emit(t.table.tombstone(r))
		r.revision = 0
	}
}

func (t *Totals) emit(step Step, r *row) {
	r.revision++
	step.Emit(t.form.result(r, step.StoreSequence()))
}

// publish brings the table up to date with a row, and the emitted records too if no window ever closes.
func (t *Totals) publish(step Step, r *row) {
	if !r.stale {
		return
	}
	r.stale = false
	if t.panes != nil && r.closed {
		return
	}
	r.stored = true
	step.Store(t.form.stored(r))
	if t.emits && !t.closes && (r.count > 0 || t.view) {
		t.emit(step, r)
	}
}

// Flush ends a Step: it writes the rows that have changed, and saves the state.
func (t *Totals) Flush(step Step) {
	for _, r := range t.dirty {
		switch {
		case !r.dirty: // it has been dropped, or merged into another
			continue
		case t.held:
		case r.count == 0 && r.key != onlyKey:
			t.withdraw(step, r)
			t.drop(step, r)
			continue
		default:
			t.publish(step, r)
		}
		t.saveRow(step, r)
	}
	t.dirty = nil
	t.saveTime(step)
}
