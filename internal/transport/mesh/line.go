package mesh

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/rpc"
)

const (
	linePath = "/line"
	// maxLineBytes bounds one call or answer.
	maxLineBytes = 256 << 20
	// maxLineCalls may be unanswered on one line. Further ones are refused.
	maxLineCalls = 32768
)

// The frames of a line. Each begins with the number of its call.
const (
	kindCall   wire.Kind = 24 // | blob path | body
	kindCancel wire.Kind = 25
	kindAnswer wire.Kind = 26 // | u16 status | body
)

// Lines carries whole calls over one stream to each member, which must ServeLines.
// It is safe for concurrent use.
type Lines struct {
	ctx      context.Context
	identity *Identity

	mu     sync.Mutex
	byAddr map[string]*line
	lastID uint64
}

type line struct {
	calls map[uint64]chan []byte
	// conn is set before dialled is closed, unless err is. That is set before broken is closed.
	conn            *Conn
	err             error
	dialled, broken chan struct{}
}

// NewLines dials as it needs to. Its streams end with ctx.
func NewLines(ctx context.Context, identity *Identity) *Lines {
	return &Lines{ctx: ctx, identity: identity, byAddr: map[string]*line{}}
}

// Call fails only with an UnreachableError.
func (l *Lines) Call(ctx context.Context, addr, path string, body []byte) ([]byte, error) {
	to, id, answered := l.enrol(addr)
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(to.calls, id)
	}()
	select {
	case <-to.dialled:
	case <-ctx.Done():
		return nil, &rpc.UnreachableError{Addr: addr, Err: ctx.Err()}
	}
	if to.conn == nil {
		return nil, &rpc.UnreachableError{Addr: addr, Err: to.err}
	}
	// A member always reads its lines, so this waits only for one that is about to be found silent.
	_ = to.conn.Send(wire.NewFrame(kindCall, make(wire.Encoder, 0, 32).U64(id).Blob([]byte(path)), body)) // a failure breaks the line
	select {
	case frame := <-answered:
		d := wire.Decode(frame)
		if status := int(d.U16()); status != http.StatusOK {
			return nil, &rpc.UnreachableError{Addr: addr, Err: fmt.Errorf("%s: %.200s", http.StatusText(status), d.Rest())}
		}
		return d.Rest(), nil
	case <-to.broken:
		return nil, Unreachable(addr, to.err)
	case <-ctx.Done():
		_ = to.conn.Send(wire.NewFrame(kindCancel, wire.Encoder{}.U64(id)))
		return nil, Unreachable(addr, ctx.Err())
	}
}

func (l *Lines) enrol(addr string) (to *line, id uint64, answered chan []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if to = l.byAddr[addr]; to == nil {
		to = &line{calls: map[uint64]chan []byte{}, dialled: make(chan struct{}), broken: make(chan struct{})}
		l.byAddr[addr] = to
		go l.run(addr, to)
	}
	l.lastID++
	to.calls[l.lastID] = make(chan []byte, 1)
	return to, l.lastID, to.calls[l.lastID]
}

// run lasts as long as the stream, and then fails what was left unanswered.
func (l *Lines) run(addr string, to *line) {
	if to.conn, to.err = l.identity.Dial(l.ctx, addr, linePath); to.err == nil {
		close(to.dialled)
		to.err = l.receive(to)
		to.conn.Close()
	} else {
		defer close(to.dialled)
	}
	l.mu.Lock()
	delete(l.byAddr, addr)
	l.mu.Unlock()
	close(to.broken)
}

func (l *Lines) receive(to *line) error {
	for frames := NewFrames(to.conn, maxLineBytes); ; {
		_, frame, err := frames.Next()
		if err != nil {
			return err
		}
		d := wire.Decode(frame)
		l.mu.Lock()
		answered := to.calls[d.U64()]
		l.mu.Unlock()
		if answered != nil {
			answered <- d.Rest()
		}
	}
}
