package dedup

import (
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// A range may forget an unnamed producer without knowing whether it is gone. The danger is this:
//
//  1. The range takes a batch, and the acknowledgement is lost.
//  2. The range forgets the producer, and with it the marks.
//  3. The retry arrives, looks like a new producer's first batch, and is taken again.
//
// So each batch has a date, which a retry repeats, and a producer's usedAt is at least the date of every batch taken
// from it. Step 2 raises forgottenBefore past that usedAt, and step 3 refuses a batch that is dated before
// forgottenBefore. One that is dated later cannot have been taken and then forgotten.
//
// A newer batch may bring the producer back between steps 2 and 3, with marks that lack the first. It is then known
// only since forgottenBefore, so the retry is refused all the same.
//
// No clock need be right for any of that. Clocks decide only how soon a batch is too old.

const (
	// ForgetInterval is how often an owner that is being written to should call JudgeForgetting.
	ForgetInterval = 10 * time.Second

	// An unnamed producer is remembered for minIdle however many others come. That must outlast the two
	// minutes for which the client retries by default, and a last attempt that begins just before they end.
	// So a range under a flood holds minIdle's worth of producers, and no more.
	minIdle = 3 * time.Minute
	// It is remembered for maxIdle if it stays among the range's most recent: recentPerWindow for each of the
	// range's key windows, so that a split does not add to a Feed's total.
	maxIdle         = time.Hour
	recentPerWindow = 256

	// droppedLifetime is how long the fence of a dropped Writer or Pipe is kept. It is far longer than a
	// service goes on with a catalog that may lack the drop, a day by default. Logs depend on this value.
	droppedLifetime = 7 * 24 * time.Hour
)

// JudgeForgetting gives the entry that forgets idle unnamed producers and old fences. Its Kind is entry.None if there
// are none. The entry names a date and no producers, so every replica forgets the same ones, whatever its clock says.
func (m *State) JudgeForgetting(now order.Stamp, span order.Span) entry.Entry {
	before := m.forgettable(now, recentPerWindow*(int(span.Last-span.First)+1))
	if before == 0 && !m.hasFenceToAge(now) {
		return entry.Entry{}
	}
	return entry.Entry{Kind: entry.Forget, Stamp: now, Date: before}
}

// forgettable is just after the last use of the unnamed producers that should go, or zero.
func (m *State) forgettable(now order.Stamp, room int) (before order.Stamp) {
	var idle []order.Stamp
	for _, p := range m.unnamed {
		if p.usedAt < now.Add(-minIdle) {
			idle = append(idle, p.usedAt)
		}
	}
	slices.Sort(idle)
	expired, _ := slices.BinarySearch(idle, now.Add(-maxIdle))
	surplus := min(len(m.unnamed)-room, len(idle))
	if going := max(expired, surplus); going > 0 {
		return idle[going-1] + 1
	}
	return 0
}

// hasFenceToAge reports whether a Forget entry would date the fence of a dropped Writer or Pipe, or delete one.
func (m *State) hasFenceToAge(now order.Stamp) bool {
	for _, w := range m.writers {
		if w.floor == DroppedFloor && (w.droppedAt == 0 || w.longDropped(now)) {
			return true
		}
	}
	return false
}

func (w writer) longDropped(now order.Stamp) bool {
	return w.droppedAt != 0 && w.droppedAt.Add(droppedLifetime) < now
}

func (m *State) forget(e entry.Entry) {
	m.forgottenBefore = max(m.forgottenBefore, e.Date)
	m.unnamed = without(m.unnamed, func(_ uuid.UUID, p *producer) bool { return p.usedAt < e.Date })
	m.writers = without(m.writers, func(_ uuid.UUID, w writer) bool { return w.longDropped(e.Stamp) })
	for id, w := range m.writers {
		if w.floor == DroppedFloor && w.droppedAt == 0 {
			w.droppedAt = e.Stamp
			m.writers[id] = w
		}
	}
}

// without deletes from a map. A map never shrinks, so what is left moves to a new one if it is the smaller part.
func without[Map ~map[uuid.UUID]Value, Value any](all Map, gone func(uuid.UUID, Value) bool) Map {
	had := len(all)
	maps.DeleteFunc(all, gone)
	if 2*len(all) >= had {
		return all
	}
	left := make(Map, len(all))
	maps.Copy(left, all)
	return left
}

// Pipes lists those that have a session here, in a fixed order.
func (m *State) Pipes() []uuid.UUID {
	return slices.SortedFunc(maps.Keys(m.pipes), catalog.CompareIDs)
}
