package client

import (
	"sync"
	"time"
)

const (
	// maxTurns part-filled batches may be under way at once, from all of a Client's Producers.
	maxTurns = 32
	// While Producers wait, the turns that are out are written off every turnLapse, so
	// that Feeds which are stuck cannot hold up the rest.
	turnLapse = 100 * time.Millisecond
)

// turn is a permit to send a batch that is not full. The zero turn is none.
type turn struct{ lapsesAt int }

// turnTaker is told when its turn has come.
type turnTaker interface{ useTurn(turn) }

// turns makes the batches of many Producers fill as those of one do. Left to themselves,
// a thousand would each find its own stream idle, and send every record alone.
type turns struct {
	mu      sync.Mutex
	lapses  int
	out     int
	waiting []turnTaker
	timed   bool
}

// take gives a turn now, or else puts the taker in line for one.
func (t *turns) take(taker turnTaker) (_ turn, now bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.out < maxTurns {
		return t.give(), true
	}
	t.waiting = append(t.waiting, taker)
	t.serve()
	return turn{}, false
}

func (t *turns) give() turn {
	t.out++
	return turn{lapsesAt: t.lapses + 1}
}

func (t *turns) giveBack(used turn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if used.lapsesAt > t.lapses {
		t.out--
		t.serve()
	}
}

func (t *turns) lapse() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timed = false
	if len(t.waiting) > 0 {
		t.lapses++
		t.out = 0
		t.serve()
	}
}

// serve tells each taker on a goroutine of its own, since its caller holds a Producer's lock.
func (t *turns) serve() {
	for len(t.waiting) > 0 && t.out < maxTurns {
		go t.waiting[0].useTurn(t.give())
		t.waiting[0] = nil
		t.waiting = t.waiting[1:]
	}
	if len(t.waiting) > 0 && !t.timed {
		t.timed = true
		time.AfterFunc(turnLapse, t.lapse)
	}
}
