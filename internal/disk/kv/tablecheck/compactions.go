package tablecheck

import "slices"

// NotInTree keeps those of some ids whose tables are not in the Tree.
func (t *Tree) NotInTree(ids []uint64) []uint64 {
	placed := map[uint64]bool{}
	tables := t.hold(nil, everyTable)
	defer tables.release()
	for _, one := range tables {
		placed[one.ID()] = true
	}
	return slices.DeleteFunc(ids, func(id uint64) bool { return placed[id] })
}

// Idle reports whether each flush and compaction that had begun has put its tables in the Tree, if it ever will.
func (t *Tree) Idle() bool {
	// Badger holds this lock throughout a drop, for which it also waits for its compactors: our callers.
	if !t.flushing.mu.TryRLock() {
		return false
	}
	flushing := t.flushing.tables.Len() > 0
	t.flushing.mu.RUnlock()

	t.compacting.mu.RLock()
	var merging []uint64
	for id := range *t.compacting.ids {
		merging = append(merging, id)
	}
	t.compacting.mu.RUnlock()
	// A compaction puts its output in before it takes its input out.
	inputs := len(merging)
	return !flushing && len(t.NotInTree(merging)) == inputs
}
