package consume

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxDoubt is how long a fetch waits for word that the page before it was sent.
// Without it, that page is taken as lost.
const maxDoubt = 2 * time.Second

// idlePause is the time that a client with nothing to read is advised to leave between fetches.
const idlePause = 250 * time.Millisecond

// ReaderPage answers a Reader's fetch.
type ReaderPage struct {
	*Page
	Info api.ReaderPageInfo
	// Settle, if set, must be told whether all of the page was written. Until it has
	// been, no later page is delivered.
	Settle func(sent bool)
}

// readerFetch is one fetch under way.
type readerFetch struct {
	Reader
	request  api.ReaderFetch
	lease    *memory.Lease
	limit    int
	received order.Position
	// requestedAt is when the fetch came in, by the clock of the progress.
	requestedAt order.Stamp
	// progress and the one Horizon are as last seen.
	progress storagerpc.ProgressAnswer
	horizons map[uuid.UUID]feeds.Horizon
}

// Fetch gathers the page after the last, or waits for one.
func (r Reader) Fetch(ctx context.Context, request api.ReaderFetch, lease *memory.Lease) (ReaderPage, error) {
	const most = api.MaxReaderCapacity
	limit, wait, err := checkFetchBounds(request.Limit, most, most, request.WaitMillis)
	if err != nil {
		return ReaderPage{}, err
	}
	wait, err = r.service.admitRead(ctx, r.feed.ID, wait)
	if err != nil {
		return ReaderPage{}, err
	}
	f := &readerFetch{Reader: r, request: request, lease: lease, limit: limit}
	if err := f.start(ctx); err != nil {
		return ReaderPage{}, err
	}
	page, err := f.awaitPage(ctx, time.Now().Add(wait))
	if err != nil {
		return ReaderPage{}, err
	}
	answer := f.answer(ctx, page)
	if page.count == 0 {
		answer.Info.RetryAfterMillis = int(max(idlePause-wait, 0).Milliseconds())
	}
	return answer, nil
}

// start runs any ack that came with the fetch, and finds where the Reader and its Feed stand.
func (f *readerFetch) start(ctx context.Context) (err error) {
	began := time.Now()
	if f.tracked() {
		f.received, err = order.ParseCursor(*f.request.Received, f.feed.ID)
		if err != nil {
			return err
		}
	}
	if f.request.AckCursor != "" {
		ack := api.ReaderAck{InSession: f.request.InSession, Cursor: f.request.AckCursor, Received: f.request.Received}
		if _, err := f.ack(ctx, ack, 0); err != nil {
			return err
		}
	}
	if err := f.do(ctx, storagerpc.OpFetch, f.request.RequestID, storagerpc.ReaderCall{}); err != nil {
		return err
	}
	f.requestedAt = f.progress.Now.Add(-time.Since(began))
	return f.refreshHorizon(ctx)
}

// awaitPage gives an empty page only once the time is up.
func (f *readerFetch) awaitPage(ctx context.Context, deadline time.Time) (*Page, error) {
	for {
		lease := f.lease.Part()
		page, err := f.tryPage(ctx, lease)
		if err == nil && page != nil && page.count > 0 {
			return page, nil
		}
		lease.Release()
		if err != nil {
			return nil, err
		}
		if page == nil {
			if err := checkOverdue(deadline); err != nil {
				return nil, err
			}
			continue
		}
		poll := longPoll{resource: f.row.ID, version: f.progress.Version, horizons: f.horizons, deadline: deadline}
		reason, err := f.service.wait(ctx, poll)
		if err != nil || reason == timeUp {
			return page, err
		}
		if reason == stateChanged {
			if err := f.refresh(ctx); err != nil {
				return nil, err
			}
		}
	}
}

// tracked reports whether the client says what it has received.
func (f *readerFetch) tracked() bool { return f.request.Received != nil }

// isRepeat reports whether the last page answered this very request, and must be given again.
func (f *readerFetch) isRepeat() bool {
	return !f.tracked() && f.progress.Reader.Page.Request == f.request.RequestID
}

// do runs a call in the session, and keeps its answer.
func (f *readerFetch) do(ctx context.Context, op storagerpc.Op, request uuid.UUID, call storagerpc.ReaderCall) error {
	call.Epoch = f.request.SessionEpoch
	call.Tracked = f.tracked()
	answer, err := f.run(ctx, op, request, 0, call)
	if err == nil {
		f.progress = answer
	}
	return err
}

// refresh finds afresh where the Reader and its Feed stand.
func (f *readerFetch) refresh(ctx context.Context) error {
	if err := f.do(ctx, storagerpc.OpCheck, f.request.RequestID, storagerpc.ReaderCall{}); err != nil {
		return err
	}
	return f.refreshHorizon(ctx)
}

func (f *readerFetch) refreshHorizon(ctx context.Context) error {
	h, err := f.service.Router.Horizon(ctx, f.feed.ID)
	if err != nil {
		return err
	}
	f.horizons = map[uuid.UUID]feeds.Horizon{f.feed.ID: h}
	if f.tracked() {
		_, err = feeds.Committed(*f.request.Received, f.feed, h)
	}
	return err
}

// from is the delivered position that the page follows.
func (f *readerFetch) from() order.Position {
	state := f.progress.Reader
	switch {
	case f.tracked():
		return order.Later(f.received, state.Acked)
	case f.isRepeat():
		return state.Page.From
	default:
		return state.Delivered
	}
}

// tryPage gathers a page and notes it as delivered. It gives none if the Reader has changed meanwhile.
func (f *readerFetch) tryPage(ctx context.Context, lease *memory.Lease) (*Page, error) {
	state := f.progress.Reader
	h := f.horizons[f.feed.ID]
	after := order.Later(f.from(), state.Origin.After)
	repeat := f.isRepeat()
	switch {
	case state.Page.InDoubt && !repeat && !f.tracked():
		return nil, f.resolveDoubt(ctx)
	case after.Stamp < h.Expired:
		return nil, f.skipExpired(ctx, after.Stamp, h.Expired)
	}
	page := newPage(f.feed, min(f.limit, state.Capacity), lease)
	if repeat {
		page.limit = state.Page.Records
	}
	skipped, err := f.gather(ctx, h, after, page)
	switch {
	case errors.Is(err, api.CursorExpired):
		return nil, f.refresh(ctx)
	case page.count == 0 && skipped.After(after):
		return page, f.skipEarly(ctx, skipped, err)
	case page.count == 0 || repeat && page.end() == state.Page.To:
		return page, err
	case repeat:
		// The same page can no longer be made, so a new one takes its place.
		return nil, f.do(ctx, storagerpc.OpUnsent, f.request.RequestID, storagerpc.ReaderCall{})
	}
	return f.deliver(ctx, page)
}

// deliver notes a page in the Reader's progress. It gives none if another fetch or a seek came first.
func (f *readerFetch) deliver(ctx context.Context, page *Page) (*Page, error) {
	call := storagerpc.ReaderCall{Seeks: f.progress.Reader.Seeks, From: f.from(), To: page.end(), Records: page.count}
	if !f.tracked() {
		call.RequestedAt = f.requestedAt
	}
	if err := f.do(ctx, storagerpc.OpDeliver, f.request.RequestID, call); err != nil {
		return nil, err
	}
	if noted := f.progress.Reader.Page; noted.Request != f.request.RequestID || noted.To != call.To {
		return nil, f.refresh(ctx)
	}
	return page, nil
}

// skipExpired moves the Reader past expired records. Its gap takes in any that the client has yet to pass.
func (f *readerFetch) skipExpired(ctx context.Context, after, through order.Stamp) error {
	gap := &api.Gap{FeedID: f.feed.ID, After: api.Nanos(after), Through: api.Nanos(through)}
	if earlier := f.gapAhead(); earlier != nil {
		gap.After = min(gap.After, earlier.After)
	}
	call := storagerpc.ReaderCall{Seeks: f.progress.Reader.Seeks, To: order.EndOf(through), Gap: gap}
	return f.do(ctx, storagerpc.OpSkipExpired, uuid.Nil, call)
}

// skipEarly notes how far a search by event time has come. If a failure cut the search short, so does
// the fetch fail: an empty page would say that the Reader is caught up.
func (f *readerFetch) skipEarly(ctx context.Context, to order.Position, cutShort error) error {
	err := f.do(ctx, storagerpc.OpSkipEarly, uuid.Nil, storagerpc.ReaderCall{Seeks: f.progress.Reader.Seeks, To: to})
	if err != nil || cutShort == nil {
		return err
	}
	return api.Errorf(api.Unavailable, "Reader %s has not yet found its start time: %v", f.row.Name, cutShort).
		WithRemedy("fetch again, and the search goes on from where it stopped")
}

// gapAhead is the gap between what the client has and the page, or nil.
func (f *readerFetch) gapAhead() *api.Gap {
	gap := f.progress.Reader.Gap
	if gap == nil || f.from().Stamp >= order.Stamp(gap.Through) {
		return nil
	}
	return gap
}

// gather fills a page. A Reader that starts at a time skips earlier events up to the
// first that is late enough, and gather says how far. From that one on, it delivers every record.
func (f *readerFetch) gather(
	ctx context.Context, h feeds.Horizon, after order.Position, page *Page,
) (skipped order.Position, err error) {
	start := f.progress.Reader.Origin.Start
	searching := start.Kind == api.StartTimestamp && f.from() == order.Position{}
	query := feeds.Query{After: anchored(after), Limit: page.limit}
	if searching {
		query.Limit = 0
	}
	ctx, cancel := context.WithTimeout(ctx, maxReadTime)
	defer cancel()
	_, err = f.service.collect(ctx, h, query, page, func(records batch.Stamped, i int) decision {
		searching = searching && records.EventTime(i) < start.Time
		if searching {
			skipped = records.Position(i)
			return skip
		}
		return take
	})
	return skipped, err
}

// resolveDoubt waits for the gateway that has the last page to say how it went. If
// that has died, the page is delivered again: a duplicate is better than a hole.
func (f *readerFetch) resolveDoubt(ctx context.Context) error {
	doubted := f.progress.Reader.Page
	deadline := time.Now().Add(maxDoubt)
	for f.progress.Reader.Page == doubted {
		poll := longPoll{resource: f.row.ID, version: f.progress.Version, deadline: deadline}
		reason, err := f.service.wait(ctx, poll)
		if err != nil {
			return err
		}
		op := storagerpc.OpCheck
		if reason == timeUp {
			op = storagerpc.OpUnsent
		}
		if err := f.do(ctx, op, doubted.Request, storagerpc.ReaderCall{}); err != nil {
			return err
		}
	}
	return nil
}

func (f *readerFetch) answer(ctx context.Context, page *Page) ReaderPage {
	f.service.countDemand(page)
	answer := ReaderPage{Page: page, Info: api.ReaderPageInfo{
		Delivered:           f.cursor(f.from()),
		Acknowledged:        f.cursor(f.progress.Reader.Acked),
		RecommendedCapacity: f.progress.Reader.Capacity,
		Gap:                 f.gapAhead(),
	}}
	if page.count == 0 {
		return answer
	}
	answer.Info.Delivered = f.cursor(page.end())
	if !f.tracked() {
		answer.Settle = func(sent bool) { f.settle(context.WithoutCancel(ctx), sent) }
	}
	return answer
}

func (f *readerFetch) settle(ctx context.Context, sent bool) {
	op := storagerpc.OpUnsent
	if sent {
		op = storagerpc.OpSent
	}
	// If this fails, the page stays in doubt, and so is delivered again.
	_ = f.do(ctx, op, f.request.RequestID, storagerpc.ReaderCall{})
}
