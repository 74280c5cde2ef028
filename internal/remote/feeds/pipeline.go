package feeds

import (
	"context"
	"sync"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// Pipeline carries one producer's batches to a Feed, many at a time. One
// goroutine may Submit while another takes acknowledgements with Next.
//
// When a batch has to be resent, those behind it are refused as out of order. So
// the Pipeline holds new ones back until it has committed, and then resends the rest.
type Pipeline struct {
	router   *Router
	feed     uuid.UUID
	producer uuid.UUID
	epoch    order.Epoch

	mu      sync.Mutex
	unacked []submitted
	holding bool
}

// submitted is a batch that has been submitted, and not yet acknowledged.
type submitted struct {
	last   order.Offset
	shares []*share
	// borrowed holds the batch. It is given up once a share is resent, since the
	// earlier attempt may yet be waiting for its socket.
	borrowed []byte
}

// Pipeline starts a stream for a session that OpenProducer gave.
func (r *Router) Pipeline(feed, producer uuid.UUID, epoch order.Epoch) *Pipeline {
	return &Pipeline{router: r, feed: feed, producer: producer, epoch: epoch}
}

// Submit sends a batch on its way without waiting. The caller bounds how many
// are unacknowledged. If the batch lies in memory from wire.Borrow, that is returned in due course.
func (p *Pipeline) Submit(send stream.Send, borrowed []byte) error {
	whole := storagerpc.Append{Origin: storagerpc.FromProducer, Producer: p.producer, Epoch: p.epoch, Send: send}
	shares, err := p.router.partition(p.feed, wholeOf(whole))
	if err != nil {
		return err
	}
	f := submitted{last: send.Last(), shares: shares, borrowed: borrowed}
	if len(shares) > 1 { // each is a copy, and send is not read again
		wire.Return(borrowed)
		f.borrowed = nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unacked = append(p.unacked, f)
	if !p.holding {
		p.router.sendShares(shares)
	}
	return nil
}

// Next waits until the oldest submitted batch is committed. Call it once for
// each Submit. After an error the Pipeline is finished.
func (p *Pipeline) Next(ctx context.Context) (stream.Ack, error) {
	p.mu.Lock()
	oldest := p.unacked[0]
	p.unacked[0] = submitted{} // so that its batch can be collected
	p.unacked = p.unacked[1:]
	p.mu.Unlock()

	receipts, err := p.router.awaitShares(ctx, oldest.shares, p.hold)
	if err != nil {
		return stream.Ack{}, p.fail(err)
	}
	resent := p.resume()
	if !resent {
		wire.Return(oldest.borrowed)
	}
	return stream.Ack{Through: oldest.last, Receipts: receipts}, nil
}

// fail sends nothing more. The batches behind the one that failed may be for other ranges, and have committed.
func (p *Pipeline) fail(err error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.holding = true
	if len(p.unacked) > 0 {
		return retry.AfterChange(err)
	}
	return err
}

func (p *Pipeline) hold() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.holding = true
}

// resume sends the batches that were held back or refused, and reports whether the Pipeline was holding.
func (p *Pipeline) resume() (held bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.holding {
		return false
	}
	p.holding = false
	for i := range p.unacked {
		f := &p.unacked[i]
		f.shares = p.router.reroute(f.shares)
		f.borrowed = nil
		p.router.sendShares(f.shares)
	}
	return true
}
