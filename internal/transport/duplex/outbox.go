package duplex

import (
	"errors"
	"io"
	"sync"

	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// Errors of Outbox.Put.
var (
	ErrOutboxFull   = errors.New("the stream's queue is full")
	ErrOutboxClosed = errors.New("the stream is closed")
)

// Outbox is the sending half of a duplex stream: a bounded queue of frames that
// any goroutine may fill and one drains. Frames that queue up while the socket
// is busy leave together. It can be a request's body.
type Outbox struct {
	maxBytes int
	done     chan struct{}

	mu     sync.Mutex
	filled sync.Cond
	parts  [][]byte
	bytes  int
	closed bool
}

// NewOutbox queues up to maxBytes, or any one frame.
func NewOutbox(maxBytes int) *Outbox {
	o := &Outbox{maxBytes: maxBytes, done: make(chan struct{})}
	o.filled.L = &o.mu
	return o
}

// Put queues a frame. It never blocks.
func (o *Outbox) Put(frame wire.Frame) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	size := frame.Size()
	switch {
	case o.closed:
		return ErrOutboxClosed
	case o.bytes > 0 && o.bytes+size > o.maxBytes:
		return ErrOutboxFull
	}
	o.parts = append(o.parts, frame...)
	o.bytes += size
	o.filled.Signal()
	return nil
}

// Close discards what is queued and ends the stream.
func (o *Outbox) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed {
		close(o.done)
	}
	o.closed = true
	o.parts, o.bytes = nil, 0
	o.filled.Broadcast()
	return nil
}

// Read waits for frames and copies out as much of them as fits.
func (o *Outbox) Read(p []byte) (n int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.await() {
		return 0, io.EOF
	}
	for n < len(p) && len(o.parts) > 0 {
		copied := copy(p[n:], o.parts[0])
		n += copied
		if o.parts[0] = o.parts[0][copied:]; len(o.parts[0]) == 0 {
			o.parts[0], o.parts = nil, o.parts[1:]
		}
	}
	o.bytes -= n
	return n, nil
}

// Take waits for frames, and gives all that there are as one.
func (o *Outbox) Take() (parts wire.Frame, open bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	open = o.await()
	parts = o.parts
	o.parts, o.bytes = nil, 0
	return parts, open
}

// Closed is closed with the Outbox.
func (o *Outbox) Closed() <-chan struct{} { return o.done }

func (o *Outbox) await() (open bool) {
	for o.bytes == 0 && !o.closed {
		o.filled.Wait()
	}
	return !o.closed
}
