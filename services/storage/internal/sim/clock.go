package sim

import (
	"container/heap"
	"fmt"
	"iter"
	"runtime/debug"
	"time"
)

// clock runs events in order of time, and then of arrival.
type clock struct {
	now    time.Duration
	events eventHeap
	serial int
	stops  []func()
}

type event struct {
	at     time.Duration
	serial int
	run    func()
}

func (c *clock) after(d time.Duration, run func()) {
	c.serial++
	heap.Push(&c.events, &event{c.now + d, c.serial, run})
}

func (c *clock) step() {
	next := heap.Pop(&c.events).(*event)
	c.now = next.at
	next.run()
}

type eventHeap []*event

func (h eventHeap) Len() int      { return len(h) }
func (h eventHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *eventHeap) Push(e any)   { *h = append(*h, e.(*event)) }

func (h eventHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].serial < h[j].serial
}

func (h *eventHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// actor is a client written as plain sequential code. It is a coroutine, so only
// one runs at a time, and only when an event resumes it.
type actor struct {
	clock  *clock
	resume func()
	yield  func(struct{}) bool
}

// runOver unwinds an actor that is still waiting when the run ends.
type runOver struct{}

func (c *clock) spawn(act func(*actor)) {
	a := &actor{clock: c}
	next, stop := iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if cause := recover(); cause != nil && cause != (runOver{}) {
				panic(fmt.Sprintf("%v\n%s", cause, debug.Stack())) // or the actor's stack would be lost
			}
		}()
		a.yield = yield
		act(a)
	})
	a.resume = func() { next() }
	c.stops = append(c.stops, stop)
	c.after(0, a.resume)
}

func (c *clock) stopAll() {
	for _, stop := range c.stops {
		stop()
	}
}

// wait returns when resume is called.
func (a *actor) wait() {
	if !a.yield(struct{}{}) {
		panic(runOver{})
	}
}

func (a *actor) sleep(d time.Duration) {
	a.clock.after(d, a.resume)
	a.wait()
}
