package operate

import (
	"cmp"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/pane"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// Advance implements Holder.
func (w *Window) Advance(s *Step, to order.Stamp) bool {
	now := &s.entry.Time
	to = max(to, now.Clock)
	for !s.full() {
		at, from, closing := w.next(*now)
		w.tick(now, min(at, to))
		if at > to {
			return true
		}
		r := from.next()
		w.remove(r)
		if closing {
			w.emit(s, r)
		}
		w.touch(s, r)
		if closing && w.Grace != nil {
			w.insert(r) // among the emitted rows, where a late record may revise it
		} else {
			r.Count = 0
		}
	}
	return false
}

// tick moves the clock. Once the source has been silent for Idle, event time is taken to have passed with it.
func (w *Window) tick(now *journal.Time, to order.Stamp) {
	now.Clock = max(now.Clock, to)
	silence := time.Duration(now.Clock - now.Heard)
	idle := now.Heard != 0 && silence >= *w.Idle
	if w.Watermark != nil && idle {
		now.Watermark = max(now.Watermark, pane.After(now.Newest, silence)-int64(*w.Watermark))
	}
}

// Due is when, with no further input, a row will next be emitted or deleted. That may be pane.Never.
func (w *Window) Due(now journal.Time) order.Stamp {
	at, _, _ := w.next(now)
	return at
}

// next finds the pane that loses a row first, and whether that is by closing.
func (w *Window) next(now journal.Time) (at order.Stamp, from *paneRows, closing bool) {
	at = pane.Never
	if index, s, ok := w.open.Min(); ok {
		at = w.expiresAt(index)
		from = s
		if w.emits {
			if closes := w.closesAt(now, index); closes <= at {
				at = closes
				closing = true
			}
		}
	}
	if index, s, ok := w.emitted.Min(); ok {
		if ends := min(w.expiresAt(index), w.graceEndsAt(now, index)); ends <= at {
			return ends, s, false
		}
	}
	return at, from, closing
}

// takes reports whether a record may still be added to the pane.
func (w *Window) takes(now journal.Time, index int64) bool {
	return min(w.expiresAt(index), w.graceEndsAt(now, index)) > now.Clock
}

func (w *Window) end(index int64) int64 { return pane.End(w.Windowing, index) }

func (w *Window) expiresAt(index int64) order.Stamp {
	return order.Stamp(pane.After(w.end(index), *cmp.Or(w.Expire, &forever)))
}

var forever = time.Duration(pane.Never)

// closesAt is when the pane's result is first complete.
func (w *Window) closesAt(now journal.Time, index int64) order.Stamp {
	if w.Watermark != nil {
		return w.reaches(now, w.end(index))
	}
	return order.Stamp(pane.After(w.end(index), *cmp.Or(w.MaxLate, &forever)))
}

// graceEndsAt is when the pane's grace, if it has any, is over.
func (w *Window) graceEndsAt(now journal.Time, index int64) order.Stamp {
	if w.Grace == nil {
		return w.closesAt(now, index)
	}
	return w.reaches(now, pane.After(pane.After(w.end(index), *w.Grace), time.Nanosecond))
}

// reaches is when, with no further input, the watermark will be at an event time.
func (w *Window) reaches(now journal.Time, mark int64) order.Stamp {
	needed := pane.After(mark, *w.Watermark)
	switch {
	case now.Watermark >= mark:
		return now.Clock
	case now.Heard == 0 || needed == pane.Never:
		return pane.Never
	}
	return pane.After(now.Heard, max(int64(*w.Idle), needed-now.Newest))
}
