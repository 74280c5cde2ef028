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
	return b != nil && b.run != nil && b.backlog == nil && !w.network.cut[[2]*node{a, b}] && !w.network.cut[[2]*node{b, a}]
}

// transmit delivers something no times, once or twice.
func (w *world) transmit(deliver func()) {
	for copies := 0; copies == 0 && !w.chance(w.network.loss) || copies == 1 && w.chance(w.network.loss); copies++ {
		delay := w.upTo(2 * time.Millisecond)
		if w.chance(w.network.loss) {
			delay = w.upTo(time.Second)
		}
		w.after(delay, deliver)
	}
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
func call[Response any](w *world, a *actor, to *node, serve func(reply func(Response, error))) (response Response, err error) {
	waiting, sentAt := true, w.now
	finish := func(answer Response, failure error) {
		if waiting {
			waiting, response, err = false, answer, failure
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
