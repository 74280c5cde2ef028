package produce

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admit"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/fair"
)

// A stream may have windowBytes, in at most windowBatches, awaiting commit. Past
// that it is left unread, which slows its producer.
const (
	windowBytes   = 8 << 20
	windowBatches = 256
)

// A frame may take frameTimeout to arrive, and longer by its size at minBytesPerSecond.
const (
	frameTimeout      = time.Minute
	minBytesPerSecond = 16 << 10
)

// Open starts a producer's session for a key of the Role, or for the bootstrap key if that is zero.
func (s Service) Open(ctx context.Context, role uuid.UUID, request api.OpenProducer) (api.ProducerSession, error) {
	if len(request.Name) > api.MaxNameBytes {
		err := api.Errorf(api.InvalidName, "the producer's name is %d bytes long", len(request.Name))
		return api.ProducerSession{}, err.WithRemedy("keep it to %d", api.MaxNameBytes)
	}
	feed, err := s.Catalog.Feed(ctx, request.Feed)
	if err != nil {
		return api.ProducerSession{}, err
	}
	named, err := s.producerID(ctx, feed.ID, role, request.Name)
	if err != nil {
		return api.ProducerSession{}, err
	}
	return s.Router.OpenProducer(ctx, feed.ID, named)
}

// Stream commits the batches that arrive on in, and acknowledges each in order.
// It returns nil once in has ended and all are acknowledged. When stopping is
// closed it finishes those that it has, and takes no more.
//
// It may leave a read of in under way, which the caller ends by closing in.
func (s Service) Stream(
	ctx context.Context, session api.ProducerSession, in io.Reader,
	stopping <-chan struct{}, ack func(stream.Ack) error,
) error {
	_, err := catalogcache.Resolve(ctx, s.Catalog, func(state catalog.State) (catalog.Feed, error) {
		return state.FeedByID(session.FeedID)
	})
	if err != nil {
		return err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	intake := intake{
		feed:      session.FeedID,
		quotas:    s.Quotas,
		turns:     s.Turns,
		tracer:    s.Tracer,
		lease:     memory.From(ctx),
		abort:     abort,
		conforms:  func(b batch.Batch) error { return s.conform(ctx, session.FeedID, b) },
		pipeline:  s.Router.Pipeline(session.FeedID, session.ProducerID, order.Epoch(session.Epoch)),
		window:    semaphore.NewWeighted(windowBytes),
		submitted: make(chan submission, windowBatches),
		dated:     make(chan bool, 1),
	}
	go s.keepUndated(ctx, session, intake.dated)
	go intake.run(ctx, wire.NewReader(in, batch.MaxFrameBytes))
	defer func() { go intake.discard() }()

	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-stopping:
			return s.drain(ctx, &intake, ack)
		case sent, more := <-intake.submitted:
			if !more {
				return intake.err
			}
			if err := s.acknowledge(ctx, &intake, sent, ack); err != nil {
				return err
			}
		}
	}
}

// drain finishes the batches that have been submitted so far, and then turns the producer away.
func (s Service) drain(ctx context.Context, in *intake, ack func(stream.Ack) error) error {
	for range len(in.submitted) {
		if err := s.acknowledge(ctx, in, <-in.submitted, ack); err != nil {
			return err
		}
	}
	return admit.ErrStopping
}

// acknowledge waits for the oldest batch to commit, frees its memory, and tells the producer.
func (s Service) acknowledge(ctx context.Context, in *intake, sent submission, ack func(stream.Ack) error) error {
	committed, err := in.pipeline.Next(ctx)
	sent.span.End(err)
	sent.turn.End()
	sent.release()
	if err != nil {
		return err
	}
	s.Committed.Since(sent.at)
	s.Quotas.Appended(in.feed, sent.bytes)
	s.Demand.Appended(sent.records, sent.bytes)
	return ack(committed)
}

// keepUndated has the Feed remember the stream's producer, unless its first batch shows that there is no need.
func (s Service) keepUndated(ctx context.Context, session api.ProducerSession, dated <-chan bool) {
	select {
	case <-ctx.Done():
		return
	case isDated := <-dated:
		if isDated {
			return
		}
	case <-time.After(feeds.KeepAfter):
	}
	s.Router.KeepProducer(ctx, session.FeedID, session.ProducerID)
}

// intake reads one stream's batches and submits them.
type intake struct {
	feed   uuid.UUID
	quotas *quota.Limiter
	turns  *fair.Turns
	tracer tracing.Tracer
	lease  *memory.Lease
	// abort ends the stream with a reason.
	abort    context.CancelCauseFunc
	conforms func(batch.Batch) error
	pipeline *feeds.Pipeline
	window   *semaphore.Weighted
	// dated is told whether the first batch has a date.
	dated chan bool
	// Once submitted is closed, err is set.
	submitted chan submission
	err       error
}

type submission struct {
	records, bytes int
	at             time.Time
	span           tracing.Span
	turn           fair.Turn
	// release gives the batch's memory back.
	release func()
}

func (in *intake) run(ctx context.Context, frames *wire.Reader) {
	defer close(in.submitted)
	for in.err == nil {
		in.err = in.take(ctx, frames)
	}
	if errors.Is(in.err, io.EOF) {
		in.err = nil
	}
}

func (in *intake) take(ctx context.Context, frames *wire.Reader) error {
	size, err := frames.Peek()
	if errors.Is(err, wire.ErrFrameTooLarge) {
		return api.Errorf(api.TooLarge, "%v", err).WithRemedy("send smaller batches")
	}
	if err != nil {
		return err
	}
	if err := in.pace(ctx); err != nil {
		return err
	}
	weight := int64(min(size, windowBytes))
	if err := in.window.Acquire(ctx, weight); err != nil {
		return err
	}
	lease := in.lease.Part()
	sent := submission{bytes: size, release: func() {
		lease.Release()
		in.window.Release(weight)
	}}
	err = lease.Take(ctx, wire.Room(size))
	if err == nil {
		in.quotas.Charge(in.feed, quota.Write, size)
		err = in.submit(ctx, frames, &sent)
	}
	if err != nil {
		sent.span.End(err)
		sent.turn.End()
		lease.Release()
		return err
	}
	sent.at = time.Now()
	in.submitted <- sent
	return nil
}

func (in *intake) submit(ctx context.Context, frames *wire.Reader, sent *submission) error {
	kind, body, err := in.readInTime(frames, sent.bytes)
	if err != nil {
		return err
	}
	send, err := stream.ParseSendFrame(kind, body)
	select {
	case in.dated <- send.Date != 0:
	default:
	}
	sent.records = send.Batch.Len()
	sent.span = in.tracer.Receive(send.Trace, tracing.Server, "stream batch").Int(tracing.Records, sent.records)
	send.Trace = sent.span.Traceparent()
	if err == nil {
		err = errors.Join(send.CheckOrder(), send.Batch.Vet())
	}
	if err != nil {
		return api.Errorf(api.InvalidRequest, "a frame of the stream is malformed: %v", err).
			WithRemedy("encode it as docs/streams.md describes")
	}
	sent.turn = in.turns.Take(ctx, sent.bytes)
	if err := in.conforms(send.Batch); err != nil {
		return err
	}
	return in.pipeline.Submit(send, body)
}

// readInTime ends the stream of a producer that stalls in the midst of a frame, for which room is being kept.
func (in *intake) readInTime(frames *wire.Reader, size int) (wire.Kind, []byte, error) {
	if size > minBytesPerSecond {
		timeout := frameTimeout + time.Duration(size/minBytesPerSecond)*time.Second
		defer time.AfterFunc(timeout, func() {
			stalled := api.Errorf(api.Unavailable, "a frame of %d bytes did not arrive within %v", size, timeout).
				WithRemedy("open the stream again, and send smaller batches if the link is slow")
			in.abort(retry.AfterChange(stalled))
		}).Stop()
	}
	return frames.NextBorrowed()
}

// discard frees the batches that nobody will wait for, once the stream has ended.
func (in *intake) discard() {
	for sent := range in.submitted {
		sent.span.End(context.Canceled)
		sent.turn.End()
		sent.release()
	}
}
