package feeds

import (
	"context"
	"errors"
	"io"
	"net/url"
	"sync"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/transport/duplex"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxAppendQueueBytes bounds what waits to be sent to one storage node. Past it,
// an append is refused as overload.
const maxAppendQueueBytes = 256 << 20

// A request's append of more than bulkBytes takes a second stream, so that it holds up no small one.
const bulkBytes = 4<<20 + 64<<10

// AppendStreams keeps an append stream to each storage node. A producer's appends that are started
// on one goroutine reach a node in that order, which concurrent requests would not.
// It is safe for concurrent use.
type AppendStreams struct {
	ctx      context.Context
	identity *mesh.Identity

	mu     sync.Mutex
	byLane map[lane]*appendStream
	lastID storagerpc.CallID
}

type lane struct {
	addr string
	bulk bool
}

type appendStream struct {
	out   *duplex.Outbox
	calls map[storagerpc.CallID]*AppendCall
}

// NewAppendStreams dials as it needs to. Its streams end with ctx.
func NewAppendStreams(ctx context.Context, identity *mesh.Identity) *AppendStreams {
	return &AppendStreams{ctx: ctx, identity: identity, byLane: map[lane]*appendStream{}}
}

// AppendCall is an Append on its way.
type AppendCall struct {
	addr    string
	done    chan struct{}
	receipt stream.Receipt
	err     error
}

// Wait returns the node's answer. If ctx ends first, the Append may yet commit.
func (c *AppendCall) Wait(ctx context.Context) (stream.Receipt, error) {
	select {
	case <-c.done:
		return c.receipt, c.err
	case <-ctx.Done():
		return stream.Receipt{}, &rpc.UnreachableError{Addr: c.addr, Sent: true, Err: ctx.Err()}
	}
}

// Err is the call's failure, or nil if it has succeeded or is still under way.
func (c *AppendCall) Err() error {
	select {
	case <-c.done:
		return c.err
	default:
		return nil
	}
}

func (c *AppendCall) finish(receipt stream.Receipt, err error) {
	c.receipt, c.err = receipt, err
	close(c.done)
}

// Start sends an Append without waiting, not even for a connection.
func (s *AppendStreams) Start(addr string, a storagerpc.Append) *AppendCall {
	s.mu.Lock()
	defer s.mu.Unlock()
	via := lane{addr: addr, bulk: a.Origin != storagerpc.FromProducer && len(a.Batch.Bytes()) > bulkBytes}
	to := s.byLane[via]
	if to == nil {
		to = &appendStream{out: duplex.NewOutbox(maxAppendQueueBytes), calls: map[storagerpc.CallID]*AppendCall{}}
		s.byLane[via] = to
		go s.run(via, to)
	}
	s.lastID++
	call := &AppendCall{addr: addr, done: make(chan struct{})}
	switch err := to.out.Put(a.Frame(s.lastID)); {
	case errors.Is(err, duplex.ErrOutboxFull):
		refusal := api.Errorf(api.Overloaded, "the storage node at %s is not keeping up with appends", addr)
		call.finish(stream.Receipt{}, refusal.WithRemedy("slow down, and send the same request again"))
	case err != nil:
		call.finish(stream.Receipt{}, &rpc.UnreachableError{Addr: addr, Err: err})
	default:
		to.calls[s.lastID] = call
	}
	return call
}

// run lasts as long as the stream, and then fails what was left unanswered.
func (s *AppendStreams) run(via lane, to *appendStream) {
	target := url.URL{Path: storagerpc.AppendPath}
	err := s.identity.Stream(s.ctx, via.addr, target, to.out, func(in io.Reader) error { return s.receive(to, in) })
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byLane, via)
	for _, call := range to.calls {
		call.finish(stream.Receipt{}, err)
	}
}

func (s *AppendStreams) receive(to *appendStream, in io.Reader) error {
	for frames := wire.NewReader(in, batch.MaxFrameBytes); ; {
		kind, frame, err := frames.Next()
		if err != nil {
			return err
		}
		id, receipt, err := storagerpc.ParseAnswer(kind, frame)
		s.mu.Lock()
		if call, ok := to.calls[id]; ok {
			delete(to.calls, id)
			call.finish(receipt, err)
		}
		s.mu.Unlock()
	}
}
