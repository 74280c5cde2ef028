package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/transport/duplex"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// A stream that is silent for silenceTimeout is closed: it is either stuck or unused.
	silenceTimeout = 30 * time.Second
	// A busy stream is ended after maxStreamAge, so that a Producer moves among the gateways as calls do.
	maxStreamAge = time.Minute
	// An unnamed Producer that has been idle for renewAfter starts a new session, which tells
	// it the Feed's time afresh.
	renewAfter = 15 * time.Minute
)

// connection is a Producer's connection to its Feed.
type connection struct {
	session api.ProducerSession
	clock   feedClock
	renew   bool
	// activeAt is the last acknowledgement, or when the Producer ceased to be idle.
	activeAt time.Time

	// out is nil between streams. written counts the sealed batches put on it.
	out     *duplex.Outbox
	written int
	silence *time.Timer
	// From endsAt on, the stream is ending: it takes no more batches, and is over once all are acknowledged.
	endsAt time.Time
	ending bool
	// awaitingPermit is set while the Producer waits for a permit.
	awaitingPermit bool
}

// begin takes up a session that has just been opened.
func (c *connection) begin(session api.ProducerSession) {
	opened, _ := stream.OpenedAt(session.ProducerID)
	c.session = session
	c.renew = false
	c.clock = feedClock{stamp: opened, observedAt: time.Now()}
}

// maxSilence is how long the oldest batch may take.
func (p *Producer) maxSilence() time.Duration {
	if len(p.sealed) == 0 {
		return p.silenceAfter(0)
	}
	return p.silenceAfter(len(p.sealed[0].send.Batch.Bytes()))
}

// silenceAfter leaves time to upload so many bytes, but keeps a stuck stream from outlasting RetryFor.
func (p *Producer) silenceAfter(bytes int) time.Duration {
	return min(silenceTimeout+slowestTime(bytes).Truncate(time.Second), p.config.RetryFor)
}

// becomeBusy is called before each record is added.
func (p *Producer) becomeBusy() {
	if !p.idle() {
		return
	}
	if p.config.Name == "" && p.out == nil && time.Since(p.activeAt) > renewAfter {
		p.renew = true
		p.restart(p.last)
	}
	p.activeAt = time.Now()
	if p.out == nil {
		p.notify()
	}
}

// transmit puts what is ready on the stream, if there is one.
func (p *Producer) transmit() {
	if p.out == nil || p.ending {
		return
	}
	if p.due() && !p.awaitingPermit {
		t, granted := p.client.permits.take(p)
		p.awaitingPermit = !granted
		if granted {
			p.open.permit = t
			p.seal()
		}
	}
	for ; p.written < len(p.sealed); p.written++ {
		f := p.sealed[p.written]
		if p.written == 0 {
			p.silence.Reset(p.maxSilence())
		}
		// A stream that has closed is about to be replaced, and all is sent again.
		if err := p.out.Put(p.frame(f)); err == nil {
			f.sent = true
		}
	}
}

// frame readies a batch to leave.
func (p *Producer) frame(f *producerBatch) wire.Frame {
	f.traceFrame()
	f.leftAt = time.Now()
	// A batch that may have arrived keeps its date: a later one would pass it off as new.
	if !f.sent {
		f.send.Date = p.clock.date(f.leftAt)
	}
	f.send.Acked = p.acked
	return f.send.Frame()
}

func (p *Producer) usePermit(t permit) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.awaitingPermit = false
	if p.out == nil || !p.due() {
		p.client.permits.giveBack(t)
		return
	}
	p.open.permit = t
	p.seal()
	p.transmit()
}

// connect keeps a stream open whenever there is something to send.
func (p *Producer) connect(ctx context.Context) {
	loop := startPatientRetries(p.config.RetryFor)
	attempt := func() error {
		err := p.renewSession(ctx)
		if err == nil {
			err = p.deliver(ctx)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		loop.Progressed(p.activeAt)
		if p.idle() && !errors.Is(err, api.Refused) {
			return nil // nothing was lost with the stream, and the next Message opens another
		}
		return err
	}
	for p.awaitWork(ctx) {
		// This is not run as a write, because fail knows better which batches are in doubt.
		if err := repeat(ctx, &loop, false, attempt); err != nil {
			p.fail(api.AsError(err))
			return
		}
	}
}

func (p *Producer) awaitWork(ctx context.Context) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.idle() && ctx.Err() == nil {
		p.sleep(ctx.Done())
	}
	return ctx.Err() == nil
}

func (p *Producer) renewSession(ctx context.Context) error {
	p.mu.Lock()
	due := p.renew
	feed := p.session.FeedID
	p.mu.Unlock()
	if !due {
		return nil
	}
	session, err := openRoute.call(ctx, p.client, api.OpenProducer{Feed: p.config.Feed, FeedID: feed})
	if err != nil {
		return err
	}
	if session.FeedID != feed {
		return api.Errorf(api.NotFound, "resource not found: the name %s now belongs to another Feed", p.config.Feed).
			WithRemedy("open a new Producer")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.begin(session)
	return nil
}

// deliver makes one stream or, where a proxy allows none, one request.
func (p *Producer) deliver(running context.Context) error {
	ctx, cancel := context.WithCancelCause(running)
	defer cancel(nil)
	p.mu.Lock()
	session := p.session
	silence := time.AfterFunc(p.maxSilence(), func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		cancel(fmt.Errorf("nothing was acknowledged for %v", p.maxSilence()))
	})
	p.mu.Unlock()
	defer silence.Stop()

	g := p.client.gateways.next()
	request := outgoing{method: http.MethodPost, media: api.MediaStream}
	request.path = fmt.Sprintf("%s?feed_id=%s&producer_id=%s&epoch=%d",
		api.RouteProducerStream, session.FeedID, session.ProducerID, session.Epoch)
	if g.path.streamsRequests() {
		if err := p.stream(ctx, g, request, silence); !errors.Is(err, errNoStream) {
			return err
		}
	}
	return p.post(ctx, g, request, silence)
}

// stream sends all that is unacknowledged, and then whatever comes, until it breaks or is old.
func (p *Producer) stream(ctx context.Context, g *gateway, request outgoing, silence *time.Timer) error {
	out := duplex.NewOutbox(math.MaxInt) // the Producer's buffer bounds it
	defer out.Close()
	body, err := p.client.openStream(ctx, g, request, out, min(openTimeout, p.config.RetryFor/2))
	if errors.Is(err, api.InvalidRequest) {
		// A proxy wants to know the length, or has passed the stream on in HTTP/1.1.
		g.path.holdsRequests.note()
		return errNoStream
	}
	if err != nil {
		return err
	}
	defer body.Close()
	p.attach(out, silence)
	defer p.attach(nil, nil)
	return p.readAcks(ctx, g, body)
}

func (p *Producer) attach(out *duplex.Outbox, silence *time.Timer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.out = out
	p.written = 0
	p.silence = silence
	p.endsAt, p.ending = time.Now().Add(maxStreamAge), false
	p.transmit()
}

// readAcks returns nil once a stream that is ending has had all its batches acknowledged.
func (p *Producer) readAcks(ctx context.Context, g *gateway, body io.Reader) error {
	frames := wire.NewReader(body, batch.MaxFrameBytes)
	for over := false; !over; {
		ack, err := nextAck(frames)
		if err == nil {
			over, err = p.takeAck(ack)
		}
		if _, refusal := errors.AsType[*api.Error](err); refusal {
			return err
		}
		if err != nil {
			return p.client.noAnswer(ctx, g, err)
		}
	}
	return nil
}

func nextAck(frames *wire.Reader) (stream.Ack, error) {
	kind, frame, err := frames.Next()
	if err != nil {
		return stream.Ack{}, err
	}
	if kind != stream.KindAck {
		return stream.Ack{}, stream.Unexpected(kind, frame)
	}
	return stream.ParseAck(frame)
}

func (p *Producer) takeAck(ack stream.Ack) (over bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := p.acknowledge(ack.Through)
	if f == nil {
		return false, fmt.Errorf("offset %d was acknowledged out of turn", ack.Through)
	}
	p.written--
	p.activeAt = time.Now()
	if len(ack.Receipts) > 0 {
		p.clock.observe(ack.Receipts[0].First, p.activeAt)
	}
	p.client.pace.observe(f.cost, p.activeAt.Sub(f.leftAt))
	p.silence.Reset(p.maxSilence())
	p.finish(f, ack.Receipts, nil)
	p.ending = p.ending || p.activeAt.After(p.endsAt)
	p.transmit()
	return p.ending && p.written == 0, nil
}
