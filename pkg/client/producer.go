package client

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Defaults for a ProducerConfig.
const (
	DefaultBufferBytes      = 16 << 20
	DefaultBatchBytes       = 256 << 10
	DefaultProducerRetryFor = 2 * time.Minute
)

// ProducerConfig says what a Producer writes to, and how.
type ProducerConfig struct {
	Feed string
	// Name makes the Producer exactly once across restarts. The caller then gives
	// each Message an Offset, and the Feed drops those that it has had from this
	// name. Opening a name fences whoever held it before.
	Name string
	// BufferBytes bounds the Messages that are not yet done with. One Message may
	// pass it.
	BufferBytes int
	// BatchBytes is the size at which a batch is full. More than 1 MB counts as 1 MB,
	// which is what proxies take by default.
	BatchBytes int
	// RetryFor is how long the Producer goes without an acknowledgement before it
	// fails, for good. With more than three minutes, give the Producer a Name: a busy
	// Feed remembers an unnamed one for no longer.
	RetryFor time.Duration
}

// Producer writes to one Feed as fast as it can take records: it batches them by
// itself, keeps many batches on their way, and resends through any failover
// without doubling a record or reordering a key.
//
// It is safe for concurrent use. Inside a Message's OnDone, any call that would
// have to wait fails with api.BlockedCallback instead.
type Producer struct {
	client *Client
	config ProducerConfig
	stop   context.CancelFunc
	// running counts the goroutines of connect and dispatchCallbacks.
	running sync.WaitGroup

	mu sync.Mutex
	batcher
	connection
	// resumeAfter is where a named Producer found its earlier runs to end.
	resumeAfter order.Offset
	// lastAccepted is the last offset that this Producer accepted, replays included.
	lastAccepted order.Offset
	// finished batches await their callbacks, oldest first. settled is the last
	// acknowledged offset whose callbacks have all returned.
	finished      []*producerBatch
	settled       order.Offset
	bufferedBytes int
	failure       error
	// changed, if set, is closed when any of the above does.
	changed chan struct{}
}

var openRoute = route[api.OpenProducer, api.ProducerSession]{method: http.MethodPost, path: api.RouteProducerOpen}

// NewProducer opens a Producer, and fails at once if the Feed or the key is wrong.
// ctx covers only the opening. The caller closes the Producer.
func (c *Client) NewProducer(ctx context.Context, config ProducerConfig) (*Producer, error) {
	anyNegative := config.BufferBytes < 0 || config.BatchBytes < 0 || config.RetryFor < 0
	if anyNegative || config.BatchBytes > api.MaxRecordBytes {
		return nil, api.Errorf(api.InvalidRequest, "BufferBytes, BatchBytes or RetryFor is out of range").
			WithRemedy("make none of them negative, and keep BatchBytes within %d", api.MaxRecordBytes)
	}
	config.BufferBytes = cmp.Or(config.BufferBytes, DefaultBufferBytes)
	config.RetryFor = cmp.Or(config.RetryFor, DefaultProducerRetryFor)
	session, err := openRoute.call(ctx, c, api.OpenProducer{Feed: config.Feed, Name: config.Name})
	if err != nil {
		return nil, err
	}
	resume := order.Offset(session.ResumeAfter)
	p := &Producer{client: c, config: config, resumeAfter: resume, lastAccepted: order.NoOffset, settled: resume}
	// A batch cannot be cut once it may have left, and any batch may come to be posted through a proxy.
	p.batchBytes = min(cmp.Or(config.BatchBytes, DefaultBatchBytes), maxRequestBytes)
	p.begin(session)
	p.activeAt = time.Now()
	p.restart(resume)
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	p.stop = stop
	p.running.Go(func() { p.connect(running) })
	p.running.Go(p.dispatchCallbacks)
	return p, nil
}

// ResumeAfter is the offset up to which a named Producer's earlier runs are known
// to be written, or -1. Send from the next one on; any that turn out to be written
// too are dropped.
func (p *Producer) ResumeAfter() int64 { return int64(p.resumeAfter) }

// LastSentOffset is the highest offset that Send has accepted or an earlier run
// wrote, or -1. It stays readable after Close or a failure.
func (p *Producer) LastSentOffset() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return int64(p.last)
}

// LastAcknowledgedOffset is the offset up to which every Message is written, or
// -1. It stays readable after Close or a failure.
func (p *Producer) LastAcknowledgedOffset() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return int64(p.acked)
}

// Send queues a Message, first waiting for room in the buffer. It does not wait
// for the acknowledgement: use the Pending, OnDone or Flush for that. If it
// returns an error, the Message will never be written.
func (p *Producer) Send(ctx context.Context, m Message) (Pending, error) {
	return p.send(ctx, &m, func() error { return p.await(ctx, p.hasRoom) })
}

// TrySend is Send, but fails with api.BufferFull instead of waiting.
func (p *Producer) TrySend(m Message) (Pending, error) {
	return p.send(context.Background(), &m, func() error { return errBufferFull })
}

var (
	errBufferFull = api.Errorf(api.BufferFull, "the Producer's buffer is full").
			WithRemedy("try again later, or use Send, which waits for room")
	errClosed = api.Errorf(api.ProducerClosed, "the Producer is closed").
			WithRemedy("call Flush before Close to wait for pending Messages")
)

func (p *Producer) hasRoom() bool { return p.bufferedBytes < p.config.BufferBytes }

func (p *Producer) send(ctx context.Context, m *Message, whenFull func() error) (Pending, error) {
	content, err := m.content()
	if err != nil {
		return Pending{}, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failure == nil && !p.hasRoom() {
		err = whenFull()
	}
	if p.failure != nil {
		return Pending{}, api.AsError(p.failure).WithOutcome(api.Refused)
	}
	if err == nil {
		err = p.nextOffset(m.Offset)
	}
	if err != nil {
		return Pending{}, err
	}

	pending := Pending{Offset: int64(p.lastAccepted)}
	size := batch.FrameBytes(content)
	replayed := p.lastAccepted <= p.resumeAfter
	if replayed {
		pending.batch = &producerBatch{last: p.resumeAfter, done: make(chan struct{})}
	} else {
		p.becomeBusy()
		pending.batch, pending.index = p.add(content, p.lastAccepted, size)
		p.traceMessage(ctx, pending.batch)
	}
	pending.batch.cost += size
	p.bufferedBytes += size
	if m.OnDone != nil {
		pending.batch.callbacks = append(pending.batch.callbacks, callback{pending.index, pending.Offset, m.OnDone})
	}
	if replayed {
		p.finish(pending.batch, nil, nil)
	}
	p.transmit()
	return pending, nil
}

func (p *Producer) nextOffset(asked int64) error {
	switch {
	case p.config.Name == "" && asked != 0:
		return api.Errorf(api.InvalidRequest, "the Message has an Offset, but the Producer has no Name").
			WithRemedy("name the Producer, or leave Offset zero")
	case p.config.Name == "":
		p.lastAccepted++
	case order.Offset(asked) <= p.lastAccepted:
		return api.Errorf(api.InvalidRequest, "offset %d does not rise above %d", asked, p.lastAccepted).
			WithRemedy("give each Message of a named Producer a higher Offset than the one before, from 0 up")
	default:
		p.lastAccepted = order.Offset(asked)
	}
	return nil
}

// Flush waits until every Message sent so far is acknowledged and its OnDone has
// returned. It gives the highest acknowledged offset, even with an error.
func (p *Producer) Flush(ctx context.Context) (int64, error) {
	return p.WaitAcknowledged(ctx, p.LastSentOffset())
}

// Flushed is the outcome of FlushAsync.
type Flushed struct {
	// Offset is the highest acknowledged one.
	Offset int64
	Err    error
}

// FlushAsync is Flush without blocking. The channel gets one value, at the latest
// when the Producer fails or is closed.
func (p *Producer) FlushAsync() <-chan Flushed {
	flushed := make(chan Flushed, 1)
	through := p.LastSentOffset()
	go func() {
		offset, err := p.WaitAcknowledged(context.Background(), through)
		flushed <- Flushed{offset, err}
	}()
	return flushed
}

// WaitAcknowledged is Flush for the Messages up to an offset, which need not have
// been sent yet.
func (p *Producer) WaitAcknowledged(ctx context.Context, offset int64) (int64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.await(ctx, func() bool { return int64(p.settled) >= offset && !p.replaying() })
	return int64(p.acked), err
}

// await waits, with the lock released, until the condition holds or never will.
func (p *Producer) await(ctx context.Context, holds func() bool) error {
	if !holds() && p.failure == nil && inCallback() {
		return errBlockedCallback
	}
	for !holds() {
		if p.failure != nil && (len(p.finished) == 0 || inCallback()) {
			return p.failure
		}
		if !p.sleep(ctx.Done()) {
			return ctx.Err()
		}
	}
	return nil
}

// sleep releases the lock until something changes, or reports false if done is closed first.
func (p *Producer) sleep(done <-chan struct{}) bool {
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	changed := p.changed
	p.mu.Unlock()
	defer p.mu.Lock()
	select {
	case <-changed:
		return true
	case <-done:
		return false
	}
}

func (p *Producer) notify() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

// Close stops the Producer without flushing. Pending Messages fail with
// api.ProducerClosed, and with outcome api.Unknown if they had been sent on. It
// returns once their OnDone calls have, unless it is called from one.
func (p *Producer) Close() {
	p.fail(errClosed)
	if !inCallback() {
		p.running.Wait()
	}
}

// fail ends the Producer, unless it has ended already.
func (p *Producer) fail(cause *api.Error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failure != nil {
		return
	}
	p.failure = cause
	for _, f := range p.abandon() {
		failure := cause
		if f.sent {
			failure = cause.WithOutcome(api.Unknown)
			p.failure = failure
		}
		p.finish(f, nil, failure)
	}
	p.stop()
	p.notify()
}
