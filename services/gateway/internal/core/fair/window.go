package fair

import (
	"container/list"
	"time"

	"github.com/google/uuid"
)

const (
	// activeFor is how long a key counts as active after it has begun a call.
	activeFor = time.Second
	// A key may always have 1/reserveRatio of the window under way, so others' slow calls cannot shut it out.
	reserveRatio = 4
)

// window decides which calls go ahead. It touches no clock, and belongs to one goroutine at a time.
type window struct {
	size, used int
	// held is what each key has under way, and lines are the calls that wait. Neither has empty entries.
	held  map[uuid.UUID]int
	lines map[uuid.UUID]*list.List
	// latest began the last call, at latestAt. otherAt is when any other key last began one.
	latest            uuid.UUID
	latestAt, otherAt time.Time
}

type call struct {
	key  uuid.UUID
	cost int
}

// waiter is a call in line. ready is closed, and place is nil, once it has been let in.
type waiter struct {
	call
	place *list.Element
	ready chan struct{}
}

func newWindow(size int) window {
	return window{size: size, held: map[uuid.UUID]int{}, lines: map[uuid.UUID]*list.List{}}
}

// enter lets a call in and gives nil, or else puts it in line.
func (w *window) enter(c call, now time.Time) *waiter {
	if c.key != w.latest {
		w.latest, w.otherAt = c.key, w.latestAt
	}
	w.latestAt = now
	w.serve(now)
	if w.lines[c.key] == nil && w.hasRoomFor(c.key, now) {
		w.hold(c)
		return nil
	}
	if w.lines[c.key] == nil {
		w.lines[c.key] = list.New()
	}
	waiting := &waiter{call: c, ready: make(chan struct{})}
	waiting.place = w.lines[c.key].PushBack(waiting)
	return waiting
}

// hasRoomFor does not ask the size of the call, so that a large one waits no longer than a small one.
func (w *window) hasRoomFor(key uuid.UUID, now time.Time) bool {
	alone := now.Sub(w.otherAt) >= activeFor
	return alone || w.used < w.size || w.held[key] < w.size/reserveRatio
}

func (w *window) hold(c call) {
	w.used += c.cost
	w.held[c.key] += c.cost
}

// leave ends a call that was let in.
func (w *window) leave(c call, now time.Time) {
	w.used -= c.cost
	w.held[c.key] -= c.cost
	if w.held[c.key] == 0 {
		delete(w.held, c.key)
	}
	w.serve(now)
}

// serve lets in as many as there is room for.
func (w *window) serve(now time.Time) {
	for len(w.lines) > 0 {
		var next *waiter
		for key, line := range w.lines {
			if next == nil || w.held[key] < w.held[next.key] {
				next = line.Front().Value.(*waiter)
			}
		}
		if !w.hasRoomFor(next.key, now) {
			return
		}
		w.letIn(next)
	}
}

// letIn takes a call out of its line, room or not, unless it has been let in already.
func (w *window) letIn(waiting *waiter) {
	if waiting.place == nil {
		return
	}
	line := w.lines[waiting.key]
	line.Remove(waiting.place)
	if line.Len() == 0 {
		delete(w.lines, waiting.key)
	}
	waiting.place = nil
	w.hold(waiting.call)
	close(waiting.ready)
}
