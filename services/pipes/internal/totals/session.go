package totals

import "cmp"

// A session runs from its first event until the gap after its last. An event no later than that joins it.

// touching finds the group's sessions that a span overlaps or meets, the earlier first. There are at most two, since
// none is shorter than the span.
func (t *Totals) touching(group []byte, w span) (found [2]*row) {
	t.key = t.form.appendKey(t.key[:0], group, w.end)
	t.sessions.Descend(&row{key: string(t.key)}, func(r *row) bool {
		touches := r.end >= w.start && t.form.group(r.key) == string(group)
		if touches {
			found = [2]*row{r, found[0]}
		}
		return touches
	})
	return found
}

// extend makes one open session of a target's span and the sessions that it touches, and withdraws the rows that
// this replaces.
func (t *Totals) extend(step Step, to *target) *row {
	first, second := to.rows[0], to.rows[1]
	merged := span{min(first.start, to.start), max(cmp.Or(second, first).end, to.end)}
	if second == nil && merged == first.span && !first.closed {
		return first
	}
	key := first.key
	if merged.start != first.start {
		t.withdraw(step, first)
		key = string(t.form.appendKey(t.key[:0], to.group, merged.start))
	}
	t.remove(first)
	kept := first
	if second != nil {
		t.withdraw(step, second)
		t.remove(second)
		kept = t.merge(step, first, second)
	}
	kept.key, kept.span, kept.closed = key, merged, false
	t.insert(kept)
	return kept
}

// merge moves the smaller session into the larger, which takes the place that the first has in the table.
// The journal is told only that, however many values they hold.
func (t *Totals) merge(step Step, first, second *row) *row {
	kept, other := first, second
	if t.size(second) > t.size(first) {
		kept, other = second, first
		kept.stored, kept.revision = first.stored, first.revision
	}
	kept.absorb(other)
	if other.journaled {
		kept.journaled = true
		step.Save(mergeCell(other.id), []byte(kept.id))
	}
	other.dirty = false
	step.Reserve(stepCopies * weight(other))
	return kept
}

func (r *row) absorb(other *row) {
	r.count += other.count
	for i, a := range r.accumulators {
		a.merge(other.accumulators[i])
	}
}
