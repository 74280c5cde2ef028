package client

import (
	"sync"
	"time"
)

const (
	// maxPermits part-filled batches may be under way at once, from all of a Client's Producers.
	maxPermits = 32
	// While Producers wait, the permits that are out are expired every permitTTL, so
	// that Feeds which are stuck cannot hold up the rest.
	permitTTL = 100 * time.Millisecond
)

// permit allows a Producer to send a batch that is not full. The zero permit is none.
type permit struct{ expiresAt int }

// permitWaiter is told when its permit has come.
type permitWaiter interface{ usePermit(permit) }

// permits makes the batches of many Producers fill as those of one do. Left to themselves,
// a thousand would each find its own stream idle, and send every record alone.
type permits struct {
	mu         sync.Mutex
	generation int
	out        int
	waiting    []permitWaiter
	timed      bool
}

// take gives a permit now, or else puts the waiter in line for one.
func (p *permits) take(waiter permitWaiter) (_ permit, now bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.out < maxPermits {
		return p.give(), true
	}
	p.waiting = append(p.waiting, waiter)
	p.serve()
	return permit{}, false
}

func (p *permits) give() permit {
	p.out++
	return permit{expiresAt: p.generation + 1}
}

func (p *permits) giveBack(used permit) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if used.expiresAt > p.generation {
		p.out--
		p.serve()
	}
}

func (p *permits) expire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timed = false
	if len(p.waiting) > 0 {
		p.generation++
		p.out = 0
		p.serve()
	}
}

// serve tells each waiter on a goroutine of its own, since its caller holds a Producer's lock.
func (p *permits) serve() {
	for len(p.waiting) > 0 && p.out < maxPermits {
		go p.waiting[0].usePermit(p.give())
		p.waiting[0] = nil
		p.waiting = p.waiting[1:]
	}
	if len(p.waiting) > 0 && !p.timed {
		p.timed = true
		time.AfterFunc(permitTTL, p.expire)
	}
}
