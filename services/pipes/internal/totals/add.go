package totals

import (
	"errors"
	"fmt"
	"slices"

	"github.com/whitewater-go/whitewater/internal/value/extract"
)

// maxRecordWeight bounds the rows that one record changes, which must all fit in one Step.
const maxRecordWeight = 2 << 20

// ErrLate and ErrLimit are in Add's error for a record that is late, or meets a limit. Any other is unreadable.
var (
	ErrLate  = errors.New("it is late")
	ErrLimit = errors.New("it meets a limit")

	errClosed    = fmt.Errorf("%w: its window has closed or expired", ErrLate)
	errGaveWay   = fmt.Errorf("%w: its window gave way to later ones, at the Pipe's LIMIT BYTES", ErrLate)
	errKeyLimit  = fmt.Errorf("%w: the Pipe has as many groups as LIMIT KEYS allows", ErrLimit)
	errByteLimit = fmt.Errorf("%w: the totals hold as much as LIMIT BYTES allows", ErrLimit)
	errTooHeavy  = fmt.Errorf("%w: it would change over %d MiB of rows", ErrLimit, maxRecordWeight>>20)
)

// ErrRepeated is for a record that comes again, as after a SEEK. A retry knows such a reject by this text.
var ErrRepeated = fmt.Errorf("%w: the Pipe has been past it before, and would count it twice", ErrLate)

// Item is one thing to count: a record, one of its elements, or a pair that it is part of.
type Item struct {
	Record *extract.Record
	// At is its event time.
	At int64
}

// fact is what has been read of an Item. It has a value for each aggregate.
type fact struct {
	group  []byte
	values []value
	at     int64
}

// target is a window that a fact goes into, and its row if there is one. A session may have two.
type target struct {
	*fact
	span
	rows [2]*row
}

// Add counts the Items of one record. If it gives an error, it has counted none.
func (t *Totals) Add(step Step, standing *Standing, items []Item) error {
	t.ready()
	if standing.repeated {
		return ErrRepeated
	}
	err := t.aim(standing, items)
	if err == nil {
		err = t.admit(step)
	}
	if err != nil {
		if t.panes != nil {
			t.tally(step, err)
		}
		return err
	}
	for i := range t.targets {
		t.count(step, &t.targets[i], standing)
	}
	for i := range t.targets {
		if r := t.targets[i].rows[0]; r.revised {
			r.revised = false
			t.emit(step, r)
		}
	}
	return nil
}

// aim reads the Items, and finds their targets.
func (t *Totals) aim(standing *Standing, items []Item) (err error) {
	t.facts = slices.Grow(t.facts[:0], len(items))[:len(items)]
	t.targets = t.targets[:0]
	for i, item := range items {
		f := &t.facts[i]
		t.inHand = f
		if t.zone != nil {
			item.Record.Zone = t.zone
		}
		f.at = item.At
		if f.group, err = t.form.appendGroup(f.group[:0], item.Record); err != nil {
			return err
		}
		if len(f.group) > t.groupLimit {
			return fmt.Errorf("%w: its group is over %d bytes long", ErrLimit, t.groupLimit)
		}
		before := len(t.targets)
		if err := t.aimAtWindows(standing, f); err != nil {
			return err
		}
		if len(t.targets) > maxRecordWeight/valueBytes {
			return errTooHeavy
		}
		if err := t.readValues(f, item.Record, t.targets[before:]); err != nil {
			return err
		}
	}
	return nil
}

func (t *Totals) aimAtWindows(standing *Standing, f *fact) (err error) {
	switch {
	case t.gap > 0:
		t.spans = append(t.spans[:0], span{f.at, plus(f.at, t.gap)})
	case t.windowed:
		t.spans, err = t.calendar.windows(t.spans[:0], f.at)
	default:
		t.spans = append(t.spans[:0], span{dawn, never})
	}
	if err != nil {
		return err
	}
	before := len(t.targets)
	for _, w := range slices.Backward(t.spans) {
		if !t.late(standing, f.at, w) {
			t.targets = append(t.targets, target{fact: f, span: w, rows: t.find(f.group, w)})
		} else if t.yields { // nobody asked for a record to be left out of some of its windows
			return errGaveWay
		}
	}
	if len(t.targets) == before {
		return errClosed
	}
	return nil
}

func (t *Totals) find(group []byte, w span) [2]*row {
	if t.gap > 0 {
		return t.touching(group, w)
	}
	t.key = t.form.appendKey(t.key[:0], group, w.start)
	return [2]*row{t.byKey[string(t.key)]}
}

// admit refuses the targets unless all fit within the limits.
func (t *Totals) admit(step Step) error {
	var growth, heavy int
	var newGroups map[string]bool
	weighed := map[*row]bool{}
	spared := int64(never)
	for i := range t.targets {
		to := &t.targets[i]
		spared = min(spared, t.spares(to))
		r := to.rows[0]
		if r == nil {
			r = t.blank
			growth += t.rowBytes + len(t.form.appendKey(t.key[:0], to.group, to.start))
		}
		if r == t.blank && t.keyLimit > 0 && t.groups[string(to.group)] == 0 {
			if newGroups == nil {
				newGroups = map[string]bool{}
			}
			newGroups[string(to.group)] = true
		}
		for j, a := range r.accumulators {
			if v := &to.values[j]; v.kind != null {
				grown := a.growth(v)
				growth += grown
				heavy += grown
			}
		}
		if len(t.targets) > 1 && !weighed[r] {
			if r != t.blank && len(t.facts) > 1 { // many Items may go into one row
				weighed[r] = true
			}
			heavy += max(weight(r), weight(t.blank)+len(to.group))
		}
	}
	switch {
	case heavy > maxRecordWeight:
		return errTooHeavy
	case len(newGroups) > 0 && len(t.groups)+len(newGroups) > t.keyLimit:
		return errKeyLimit
	case growth > 0 && !t.makeRoom(step, int64(growth), spared):
		return errByteLimit
	}
	return nil
}

// count adds a fact to its target's row, which it leaves in rows[0].
func (t *Totals) count(step Step, to *target, standing *Standing) {
	if len(t.facts) > 1 { // an earlier Item may have made the row, or merged it
		to.rows = t.find(to.group, to.span)
	}
	r := to.rows[0]
	switch {
	case r == nil:
		r = t.newRow(string(t.form.appendKey(t.key[:0], to.group, to.start)), to.span)
		t.insert(r)
	case t.gap > 0:
		r = t.extend(step, to)
	}
	to.rows[0] = r
	t.touch(step, r)
	r.count++
	r.stale, r.revised = true, r.closed && t.emits
	standing.origin.at = to.at
	for i, a := range r.accumulators {
		if v := &to.values[i]; v.kind != null {
			before := a.size()
			written := a.add(v, &standing.origin)
			t.grow(step, written, a.size()-before)
		}
	}
}

// grow accounts for what a change adds to the Step, and to the state.
func (t *Totals) grow(step Step, written, held int) {
	t.bytes += int64(held)
	if written > 0 {
		step.Reserve(written)
	}
}
