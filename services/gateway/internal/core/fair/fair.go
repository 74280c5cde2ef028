// Package fair keeps one key from filling the queues of the services behind a gateway, in which every other key's
// calls would then wait.
//
// Each call takes a turn. While only one key is active that costs nothing. With several, the calls under way are kept
// within a window, which is enough to keep the services busy. The rest wait here, each key's in a line of its own, and
// the key that has least under way goes first.
package fair

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"
)

const (
	// callBytes is what any call counts for, besides the records that it carries.
	callBytes = 64 << 10
	// windowBytesPerCore makes room for 32 small calls on each of the gateway's cores.
	windowBytesPerCore = 32 * callBytes
	// maxWait bounds the wait for a turn, after which a call goes ahead without one being free. So calls that are
	// stuck, as on a Feed that is failing over, delay their key's other calls but never fail them.
	maxWait = time.Second
)

type keyInContext struct{}

// WithKey says on whose behalf the calls under a context are made. Those of no key take no turns.
func WithKey(ctx context.Context, key uuid.UUID) context.Context {
	return context.WithValue(ctx, keyInContext{}, key)
}

// Turns is safe for concurrent use. A nil Turns has nobody wait.
type Turns struct {
	mu     sync.Mutex
	window window
}

// NewTurns makes the Turns of a gateway that has so many cores.
func NewTurns(cores int) *Turns { return &Turns{window: newWindow(cores * windowBytesPerCore)} }

// Turn is one call's place in the window. The zero Turn is none.
type Turn struct {
	turns *Turns
	call  call
}

// Take waits for the turn of a call that carries so many bytes. It returns early if ctx ends, which the call will
// then find. The caller Ends the Turn.
func (t *Turns) Take(ctx context.Context, bytes int) Turn {
	key, known := ctx.Value(keyInContext{}).(uuid.UUID)
	if t == nil || !known {
		return Turn{}
	}
	c := call{key: key, cost: callBytes + bytes}
	t.mu.Lock()
	w := t.window.enter(c, time.Now())
	t.mu.Unlock()
	if w != nil {
		t.await(ctx, w)
	}
	return Turn{t, c}
}

func (t *Turns) await(ctx context.Context, w *waiter) {
	select {
	case <-w.ready:
		return
	case <-ctx.Done():
	case <-time.After(maxWait):
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.window.letIn(w)
}

// End makes room for the next call. Ending a Turn again does nothing.
func (turn *Turn) End() {
	t := turn.turns
	if t == nil {
		return
	}
	turn.turns = nil
	t.mu.Lock()
	defer t.mu.Unlock()
	t.window.leave(turn.call, time.Now())
}
