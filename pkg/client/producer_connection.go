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
	silenceTimeout        = 30 * time.Second
	slowestBytesPerSecond = 128 << 10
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

// maxSilence leaves time to upload the oldest batch, but keeps a stuck stream from outlasting RetryFor.
func (p *Producer) maxSilence() time.Duration {
	upload := 0
	if len(p.sealed) > 0 {
		upload = len(p.sealed[0].send.Batch.Bytes()) / slowestBytesPerSecond
	}
	return min(silenceTimeout+time.Duration(upload)*time.Second, p.config.RetryFor)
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
	if p.out == nil {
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
		f.traceFrame()
		if p.written == 0 {
			p.silence.Reset(p.maxSilence())
		}
		// A batch that may have arrived keeps its date: a later one would pass it off as new.
		if !f.sent {
			f.send.Date = p.clock.date(time.Now())
		}
		f.send.Acked = p.acked
		// A stream that has closed is about to be replaced, and all is sent again.
		if err := p.out.Put(f.send.Frame()); err == nil {
			f.sent = true
		}
	}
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
			err = p.stream(ctx)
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

// stream sends all that is unacknowledged, and then whatever comes, until it breaks.
func (p *Producer) stream(running context.Context) error {
	ctx, cancel := context.WithCancelCause(running)
	defer cancel(nil)
	out := duplex.NewOutbox(math.MaxInt) // the Producer's buffer bounds it
	defer out.Close()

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
	path := fmt.Sprintf("%s?feed_id=%s&producer_id=%s&epoch=%d",
		api.RouteProducerStream, session.FeedID, session.ProducerID, session.Epoch)
	body, err := p.client.exchange(ctx, g, http.MethodPost, path, nil, out)
	if err != nil {
		return err
	}
	defer body.Close()
	p.attach(out, silence)
	defer p.attach(nil, nil)

	err = p.readAcks(body)
	if _, refusal := errors.AsType[*api.Error](err); refusal {
		return err
	}
	return p.client.noAnswer(ctx, g, err)
}

func (p *Producer) attach(out *duplex.Outbox, silence *time.Timer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.out = out
	p.written = 0
	p.silence = silence
	p.transmit()
}

func (p *Producer) readAcks(body io.Reader) error {
	frames := wire.NewReader(body, batch.MaxFrameBytes)
	for {
		kind, frame, err := frames.Next()
		if err != nil {
			return err
		}
		if kind != stream.KindAck {
			return stream.Unexpected(kind, frame)
		}
		ack, err := stream.ParseAck(frame)
		if err == nil {
			err = p.takeAck(ack)
		}
		if err != nil {
			return err
		}
	}
}

func (p *Producer) takeAck(ack stream.Ack) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := p.acknowledge(ack.Through)
	if f == nil {
		return fmt.Errorf("offset %d was acknowledged out of turn", ack.Through)
	}
	p.written--
	p.activeAt = time.Now()
	if len(ack.Receipts) > 0 {
		p.clock.observe(ack.Receipts[0].First, p.activeAt)
	}
	p.silence.Reset(p.maxSilence())
	p.finish(f, ack.Receipts, nil)
	p.transmit()
	return nil
}
