package client

import (
	"reflect"
	"runtime"

	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// finish gives a batch its result, and queues its callbacks.
func (p *Producer) finish(f *producerBatch, receipts []stream.Receipt, err error) {
	p.client.permits.giveBack(f.permit)
	p.endTrace(f, err)
	f.finish(p.session, receipts, err)
	if len(f.callbacks) == 0 && len(p.finished) == 0 {
		p.settle(f)
	} else {
		p.finished = append(p.finished, f)
	}
	p.notify()
}

// settle frees a batch's room in the buffer, once its callbacks have returned.
func (p *Producer) settle(f *producerBatch) {
	p.bufferedBytes -= f.cost
	if f.err == nil {
		p.settled = f.last
	}
}

// replaying reports whether the callbacks of replayed Messages are still to come.
// Their offsets count as settled from the start.
func (p *Producer) replaying() bool {
	return len(p.finished) > 0 && p.finished[0].last <= p.resumeAfter
}

// dispatchCallbacks runs callbacks until the Producer has ended and none is left.
func (p *Producer) dispatchCallbacks() {
	// The unlock is not deferred: a callback that panics does so with the lock released.
	p.mu.Lock()
	for len(p.finished) > 0 || p.failure == nil {
		if len(p.finished) == 0 {
			p.sleep(nil)
			continue
		}
		f := p.finished[0]
		p.mu.Unlock()
		runCallbacks(f)
		p.mu.Lock()
		p.finished[0] = nil
		p.finished = p.finished[1:]
		p.settle(f)
		p.notify()
	}
	p.mu.Unlock()
}

func runCallbacks(f *producerBatch) {
	for _, c := range f.callbacks {
		c.call(f.result(c.index, c.offset))
	}
}

var errBlockedCallback = api.Errorf(api.BlockedCallback,
	"a Message's OnDone made a call that would wait for OnDone to return").
	WithRemedy("use TrySend or FlushAsync there, or hand the work to another goroutine")

var callbackFrame = runtime.FuncForPC(reflect.ValueOf(runCallbacks).Pointer()).Name()

// inCallback reports whether the caller is inside any Producer's OnDone. It looks at the
// stack, because a callback could drop any mark that was put in a context.
// It is consulted only on the way to waiting.
func inCallback() bool {
	var callers [64]uintptr
	for skip := 2; ; skip += len(callers) {
		n := runtime.Callers(skip, callers[:])
		frames := runtime.CallersFrames(callers[:n])
		for more := n > 0; more; {
			var frame runtime.Frame
			frame, more = frames.Next()
			if frame.Function == callbackFrame {
				return true
			}
		}
		if n < len(callers) {
			return false
		}
	}
}
