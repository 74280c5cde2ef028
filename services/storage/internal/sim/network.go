package sim

import (
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// callTimeout is how long a client waits for an answer.
	callTimeout = 300 * time.Millisecond
	// maxCallAge is when a call that has been held up is dropped.
	maxCallAge = 2 * time.Second
)

var errNoAnswer error = api.Errorf(api.AmbiguousCommit, "no answer")

type network struct {
	// cut holds the links that lose everything, by sender and then receiver.
	cut map[[2]*node]bool
	// loss is the chance that a message is lost, and also that it is doubled or very late.
	loss float64
	sent int
}

func (w *world) nodeOf(store catalog.StoreID) *node {
	for _, n := range w.nodes {
		if n.store == store {
			return n
		}
	}
	return nil
}

func (w *world) connected(a, b *node) bool {
	if b == nil || b.run == nil || b.backlog != nil {
		return false
	}
	return !w.network.cut[[2]*node{a, b}] && !w.network.cut[[2]*node{b, a}]
}

// transmit delivers something no times, once or twice.
func (w *world) transmit(deliver func()) {
	if lost := w.chance(w.network.loss); lost {
		return
	}
	w.after(w.latency(), deliver)
	if doubled := w.chance(w.network.loss); doubled {
		w.after(w.latency(), deliver)
	}
}

func (w *world) latency() time.Duration {
	usual := w.upTo(2 * time.Millisecond)
	if w.chance(w.network.loss) {
		return w.upTo(time.Second)
	}
	return usual
}

// send runs an event on another node. from is nil for a client.
func (w *world) send(from, to *node, event func()) {
	if to == nil || w.network.cut[[2]*node{from, to}] {
		return
	}
	store := to.store
	w.transmit(func() {
		if to.store == store {
			to.do(event)
		}
	})
}

// call makes one attempt from a client.
func call[Response any](w *world, a *actor, to *node, serve func(reply func(Response, error))) (Response, error) {
	var response Response
	var err error
	waiting := true
	sentAt := w.now
	finish := func(answer Response, failure error) {
		if waiting {
			waiting = false
			response, err = answer, failure
			a.resume()
		}
	}
	w.after(callTimeout, func() { finish(*new(Response), errNoAnswer) })
	w.send(nil, to, func() {
		if w.now-sentAt < maxCallAge {
			serve(func(answer Response, failure error) { w.transmit(func() { finish(answer, failure) }) })
		}
	})
	a.wait()
	return response, err
}
