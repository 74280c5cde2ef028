package totals

import "github.com/whitewater-go/whitewater/internal/format/order"

// The clock is the source's ingest time. It stops at every moment at which something falls due, so a day's backlog
// passes through the very states that live input would have.
//
// A window is first open. It closes, and is emitted, when the watermark reaches its end. It is forgotten only once
// every record that could come for it would be late. Without a rule for that it stays open, until its room is needed.

// chore is what falls due.
type chore uint8

const (
	closeRow chore = iota
	forgetRow
	expireRow
	publishRow
	beginOnlyRow
)

// Advance runs the clock up to a stamp. It reports false if the Step fills up first.
func (t *Totals) Advance(step Step, to order.Stamp) bool {
	t.ready()
	until := max(int64(to), t.clock)
	for !step.Full() {
		at, what, r := t.next()
		if at > t.clock {
			t.tick(min(at, until))
			if at > until || at == never {
				return true
			}
			continue
		}
		switch what {
		case closeRow:
			t.close(step, r)
		case forgetRow:
			t.forget(step, r)
		case expireRow:
			t.expire(step, r)
		case publishRow:
			t.waiting = t.waiting[1:]
			if r.stale { // otherwise a Flush has come first, and may have dropped it
				t.touch(step, r)
			}
		case beginOnlyRow:
			t.touch(step, t.insertOnlyRow())
		}
	}
	return false
}

func (t *Totals) tick(to int64) {
	t.clock = to
	for _, s := range t.sources {
		s.settle(to)
	}
}

// Due is when, with no further input, Advance may next have something to do. That may be the greatest Stamp.
func (t *Totals) Due() order.Stamp {
	t.ready()
	at, _, _ := t.next()
	return order.Stamp(at)
}

func (t *Totals) next() (at int64, what chore, r *row) {
	if len(t.waiting) > 0 {
		return t.clock, publishRow, t.waiting[0]
	}
	if !t.view && t.lacksOnlyRow() { // a view's waits until its store has been read
		return t.clock, beginOnlyRow, nil
	}
	at = never
	consider := func(when int64, c chore, of *row) {
		if when < at {
			at, what, r = when, c, of
		}
	}
	if first, ok := t.open.Min(); ok {
		if t.closes {
			consider(t.reaches(first.end), closeRow, first)
		}
		consider(t.expiresAt(first.end), expireRow, first)
	}
	if first, ok := t.closed.Min(); ok {
		consider(t.forgetsAt(first.end), forgetRow, first)
		consider(t.expiresAt(first.end), expireRow, first)
	}
	return at, what, r
}

func (t *Totals) expiresAt(end int64) int64 {
	if t.lifetime == 0 {
		return never
	}
	return max(plus(end, t.lifetime), t.clock)
}

// outlives is the watermark from which every record that would change a window is late.
func (t *Totals) outlives(end int64) int64 {
	if t.gap > 0 {
		end = plus(end, t.gap+1) // a record at a session's very end would join it
	}
	return plus(end, t.grace)
}

func (t *Totals) forgetsAt(end int64) int64 {
	switch {
	case !t.forgets:
		return never
	case end <= t.floor || t.outlives(end) <= t.passed():
		return t.clock
	case t.closing == byClock:
		return t.reaches(t.outlives(end))
	}
	return never
}

// late reports whether a window, or the session that a record would begin, takes the record no more.
func (t *Totals) late(standing *Standing, at int64, w span) bool {
	mark := min(standing.mark, t.ceiling)
	switch {
	case w.end <= t.floor, t.gap > 0 && at <= t.floor, t.expiresAt(w.end) <= t.clock:
		return true
	case !standing.judged:
		return false
	case t.closing == byClock:
		return at < mark || t.gap == 0 && w.end <= t.mark()
	}
	return plus(w.end, t.grace) <= mark
}

func (t *Totals) close(step Step, r *row) {
	t.unlist(r)
	r.closed = true
	t.list(r)
	t.touch(step, r)
	if t.emits {
		if t.panes != nil {
			t.unstore(step, r)
		}
		t.emit(step, r)
	}
}

// forget leaves the window's row in the table, where nothing will change it again.
func (t *Totals) forget(step Step, r *row) {
	t.publish(step, r)
	t.raiseFloor(r.end)
	t.drop(step, r)
}

func (t *Totals) expire(step Step, r *row) {
	t.publish(step, r)
	t.unstore(step, r)
	t.raiseFloor(r.end)
	t.drop(step, r)
}

// raiseFloor sees to it that a window which is gone is never begun again, with fewer records.
func (t *Totals) raiseFloor(end int64) {
	t.floor = max(t.floor, end)
}

// makeRoom forgets windows that are kept only in case, until so many more bytes fit.
// It spares those that end at or after a time.
func (t *Totals) makeRoom(step Step, bytes, spared int64) bool {
	for t.bytes+bytes > t.byteLimit {
		r, ok := t.dispensable()
		if !ok || r.end >= spared {
			return false
		}
		t.forget(step, r)
	}
	return true
}

// dispensable is the row of the oldest window, if that is past its GRACE or, where none closes, the clock is past it.
func (t *Totals) dispensable() (*row, bool) {
	if t.yields {
		r, ok := t.open.Min()
		return r, ok && t.outlives(r.end) <= t.clock
	}
	r, ok := t.closed.Min()
	return r, ok && t.forgets && t.outlives(r.end) <= t.mark()
}

// spares is the earliest end of a window that must stay for a target's sake. Where none closes, that is the window
// before the target's, whose records may still be coming.
func (t *Totals) spares(to *target) int64 {
	if t.yields || t.gap > 0 {
		return to.start
	}
	return to.end
}
