package totals

import (
	"slices"
	"strings"
)

// Remove takes back Items that Add has counted. It is for a view, whose windows neither close nor expire.
// A group that is left with no records goes when the Step ends.
func (t *Totals) Remove(step Step, items []Item) {
	t.ready()
	if t.aim(&Standing{}, items) != nil {
		return // Add gave the same error
	}
	for _, to := range t.targets {
		r := to.rows[0]
		if r == nil || r.count == 0 {
			continue
		}
		t.touch(step, r)
		r.count--
		r.stale = true
		for i, a := range r.accumulators {
			if v := &to.values[i]; v.kind != null {
				before := a.size()
				written := a.(reversible).remove(v)
				t.grow(step, written, a.size()-before)
			}
		}
	}
}

// Reset takes every record back out of a view. It reports false if the Step fills up first.
func (t *Totals) Reset(step Step) bool {
	t.ready()
	for _, r := range t.byKey {
		if r.count == 0 {
			continue
		}
		if step.Full() {
			return false
		}
		t.touch(step, r)
		t.unsave(step, r)
		t.bytes -= t.size(r)
		r.id, r.count, r.accumulators, r.stale = t.newID(r.key), 0, t.newAccumulators(), true
		t.bytes += t.size(r)
	}
	return true
}

// Hold keeps a view's table and emitted records as they are, while its totals are being made again.
// Once it is let go, Advance publishes the rows that have changed.
func (t *Totals) Hold(held bool) {
	t.ready()
	if held == t.held {
		return
	}
	t.held, t.headDirty = held, true
	if !held && t.lacksOnlyRow() {
		t.insertOnlyRow()
	}
	t.listWaiting()
}

func (t *Totals) listWaiting() {
	t.waiting = nil
	if t.held {
		return
	}
	for _, r := range t.byKey {
		if r.stale {
			t.waiting = append(t.waiting, r)
		}
	}
	slices.SortFunc(t.waiting, func(a, b *row) int { return strings.Compare(a.key, b.key) })
}
