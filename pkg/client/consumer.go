package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// After a failure a Consumer pauses, for a time that doubles from minBackoff to maxBackoff.
	minBackoff = 100 * time.Millisecond
	maxBackoff = 30 * time.Second
	// stopTimeout bounds the last ack of a Consumer whose context has ended.
	stopTimeout = 5 * time.Second
	// DefaultMaxHandleTime is how long one call of a Subscription's handler may take.
	DefaultMaxHandleTime = 5 * time.Minute
)

// ConsumerConfig says what to consume. Set one of Reader and Subscription.
type ConsumerConfig struct {
	// Reader gives this one instance all of a Feed, in order.
	Reader string
	// Subscription gives each of any number of instances a share of the keys.
	Subscription string
	// Feed, if set, has the Reader or Subscription created on it, at Start, if there is none.
	Feed  string
	Start api.Start

	// PageSize is the most records that are fetched at once, and so handled again after a
	// crash. It defaults to DefaultCapacity, or for a Subscription to api.MaxMemberRecords.
	PageSize int
	// Lease is how long a member that has died holds up its keys. It defaults to 30 s.
	Lease time.Duration
	// MaxHandleTime ends the renewing of a lease whose handler is stuck in one call, and the
	// handler's context. That counts as a failed attempt at the record.
	MaxHandleTime time.Duration

	// OnError is told of each failure that the Consumer goes on from: a *HandlerError,
	// a *GapError, an *ExhaustedError or an *api.Error. Calls do not overlap. By
	// default they are logged with log/slog.
	OnError func(error)

	// OnIdle is called when no record has come for IdleAfter, and the Riverbed has just answered
	// that there is none to handle, none that is delayed or waits for a retry, and none in another
	// member's hands. It is never called for a Riverbed that is silent. Ending Run's context here
	// makes a Consumer that stops once it is caught up.
	OnIdle    func()
	IdleAfter time.Duration
}

// Handler handles one record. An error leaves it unacknowledged, and it comes again.
// Its context ends when the Consumer's does, or its lease is lost.
type Handler[R any] func(ctx context.Context, record R) error

// HandlerError is a record that its handler failed on, or that could not be decoded.
type HandlerError struct {
	Record api.Record
	Err    error
}

func (e *HandlerError) Error() string {
	return fmt.Sprintf("handling the record at %s in %s: %v", e.Record.Cursor, e.Record.Source.FullFeedName, e.Err)
}

func (e *HandlerError) Unwrap() error { return e.Err }

// GapError says that records expired before they were handled.
type GapError struct{ api.Gap }

func (e *GapError) Error() string {
	return fmt.Sprintf(
		"records ingested up to %s expired before they were acknowledged; going on from the earliest that is kept",
		e.Through.Time().Format(time.RFC3339Nano))
}

// ExhaustedError says that a record has used up its Subscription's retry budget.
type ExhaustedError struct{ api.SetAside }

func (e *ExhaustedError) Error() string {
	return fmt.Sprintf("the record at %s in %s failed %d times, and was set aside (%s)",
		e.Cursor, e.Feed, e.Attempts, e.Disposition)
}

// Consumer hands each record of a Reader or a Subscription to a handler, at least once,
// and each key's in order. It outlasts any failure of the Riverbed or the handler.
type Consumer struct {
	client *Client
	cfg    ConsumerConfig
	// handle deals with as many of a page's records as it can, and says how many. It
	// gives up before a record if alive has failed.
	handle func(ctx context.Context, records []api.Record, alive func() error) (done int, err error)
	// wholePages says that handle cannot tell which record it failed on.
	wholePages bool

	// One of these is in use.
	reader *Reader
	member *Member

	// busyAt is when a page was last handled, or Run began.
	busyAt time.Time
	// gaps has, by Feed, the end of the last gap that was reported.
	gaps map[uuid.UUID]api.Nanos

	reporting sync.Mutex
}

// NewConsumer opens the Reader or joins the Subscription, so a wrong name or key fails
// here. Nothing is handled until Run.
func (c *Client) NewConsumer(ctx context.Context, cfg ConsumerConfig, handle Handler[api.Record]) (*Consumer, error) {
	consumer := &Consumer{client: c, cfg: cfg}
	consumer.handle = func(ctx context.Context, records []api.Record, alive func() error) (int, error) {
		return consumer.handleEach(ctx, records, alive, handle)
	}
	return consumer, consumer.start(ctx)
}

// Subscribe runs a Consumer whose handler takes a page at a time. The page is
// acknowledged if it returns nil, and otherwise comes again.
func (c *Client) Subscribe(ctx context.Context, cfg ConsumerConfig, handle Handler[[]api.Record]) error {
	consumer := &Consumer{client: c, cfg: cfg, wholePages: true}
	consumer.handle = func(ctx context.Context, records []api.Record, alive func() error) (int, error) {
		if len(records) == 0 || alive() != nil {
			return 0, nil
		}
		if err := consumer.handlePage(ctx, records, handle); err != nil {
			return 0, err
		}
		return len(records), nil
	}
	if err := consumer.start(ctx); err != nil {
		return err
	}
	consumer.Run(ctx)
	return nil
}

func (c *Consumer) start(ctx context.Context) (err error) {
	cfg := c.cfg
	switch {
	case (cfg.Reader == "") == (cfg.Subscription == ""):
		return api.Errorf(api.InvalidRequest, "a Consumer has one source").
			WithRemedy("set either Reader or Subscription")
	case cfg.PageSize < 0 || cfg.MaxHandleTime < 0 || cfg.Lease < 0 || cfg.Lease > api.MaxLeaseTicks*time.Second:
		return api.Errorf(api.InvalidRequest, "a Consumer's page size, lease or handle time is out of range").
			WithRemedy("make none negative, and the lease at most ten minutes")
	case cfg.Reader != "":
		reader := ReaderConfig{Name: cfg.Reader, Feed: cfg.Feed, Start: cfg.Start, Capacity: cfg.PageSize}
		c.reader, err = c.client.OpenReader(ctx, reader)
		return err
	case cfg.Feed != "":
		// A key that may only read can describe what it could not create.
		if row, err := c.client.DescribeSubscription(ctx, cfg.Subscription); err == nil && row.Source == cfg.Feed {
			break
		}
		create := api.CreateSubscription{Name: cfg.Subscription, Feed: cfg.Feed, Start: cfg.Start, IfNotExists: true}
		if err := c.client.do(ctx, create); err != nil {
			return err
		}
	}
	c.member, err = c.client.join(ctx, cfg.Subscription, uuid.New())
	return err
}

// Run handles records, one call at a time, until ctx ends. It then lets the call under
// way finish, acknowledges what was handled, gives back the rest, and returns. Call it once.
func (c *Consumer) Run(ctx context.Context) {
	serve, reopen := c.serveMember, c.rejoin
	if c.reader != nil {
		serve, reopen = c.serveReader, c.reader.Reopen
	}
	c.busyAt = time.Now()
	c.gaps = map[uuid.UUID]api.Nanos{}
	backoff := retry.Policy{MinPause: minBackoff, MaxPause: maxBackoff}.Backoff()
	err := serve(ctx, backoff.Reset)
	for ctx.Err() == nil {
		c.report(err)
		if !backoff.Wait(ctx) {
			return
		}
		err = reopen(ctx)
		if err == nil {
			err = serve(ctx, backoff.Reset)
		}
	}
}

// pollTime is how long a fetch may wait. With OnIdle it is short enough to tell soon when that is due.
func (c *Consumer) pollTime() time.Duration {
	const shortest = 10 * time.Millisecond
	if c.cfg.OnIdle == nil {
		return longPoll
	}
	return min(max(c.cfg.IdleAfter/4, shortest), longPoll)
}

// idleDue reports whether OnIdle is due, if the Riverbed has nothing to deliver.
func (c *Consumer) idleDue() bool {
	return c.cfg.OnIdle != nil && time.Since(c.busyAt) >= c.cfg.IdleAfter
}

func (c *Consumer) reportIdle() {
	c.cfg.OnIdle()
	c.busyAt = time.Now()
}

// reportGap tells of a gap once, though pages carry it until one has been acknowledged.
func (c *Consumer) reportGap(gap *api.Gap) {
	if gap != nil && c.gaps[gap.FeedID] != gap.Through {
		c.gaps[gap.FeedID] = gap.Through
		c.report(&GapError{*gap})
	}
}

func (c *Consumer) report(err error) {
	if err == nil {
		return
	}
	c.reporting.Lock()
	defer c.reporting.Unlock()
	if c.cfg.OnError != nil {
		c.cfg.OnError(err)
	} else {
		source := cmp.Or(c.cfg.Reader, c.cfg.Subscription)
		slog.Warn("a Whitewater Consumer met a failure, and goes on", "source", source, "error", err)
	}
}

// withStopGrace gives a context that ends stopTimeout after ctx does, or from now if that has ended.
func withStopGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(stopTimeout, cancel) })
	return later, func() {
		stop()
		cancel()
	}
}

// interrupted reports whether a handler failed only because it was told to stop.
func interrupted(ctx context.Context, err error) bool {
	return ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)))
}
