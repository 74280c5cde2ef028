package consume

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admit"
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
	lease    *admit.Lease
	limit    int
	received order.Position
	// asked is when the fetch came in, by the clock of the progress.
	asked order.Stamp
	// progress and the one Horizon are as last seen.
	progress storagerpc.ProgressAnswer
	horizons map[uuid.UUID]feeds.Horizon
}

// Fetch gathers the page after the last, or waits for one.
func (r Reader) Fetch(ctx context.Context, request api.ReaderFetch, lease *admit.Lease) (ReaderPage, error) {
	began := time.Now()
	limit, wait, err := checkFetchBounds(request.Limit, api.MaxReaderCapacity, api.MaxReaderCapacity, request.WaitMillis)
	f := &readerFetch{Reader: r, request: request, lease: lease, limit: limit}
	if err == nil && request.Received != nil {
		f.received, err = order.ParseCursor(*request.Received, r.feed.ID)
	}
	if err == nil && request.AckCursor != "" {
		_, err = r.ack(ctx, api.ReaderAck{InSession: request.InSession, Cursor: request.AckCursor, Received: request.Received}, 0)
	}
	if err == nil {
		err = f.do(ctx, storagerpc.OpFetch, request.RequestID, storagerpc.ReaderCall{})
		f.asked = f.progress.Now.Add(-time.Since(began))
	}
	if err == nil {
		err = f.lookAtFeed(ctx)
	}
	for until := time.Now().Add(wait); err == nil; {
		var page *Page
		if page, err = f.next(ctx); err != nil || page == nil {
			err = cmp.Or(err, overdue(until))
			continue
		}
		if page.count > 0 {
			return f.answer(ctx, page), nil
		}
		var why alarm
		why, err = r.s.sleep(ctx, vigil{resource: r.row.ID, version: f.progress.Version, horizons: f.horizons, until: until})
		switch {
		case err != nil:
		case why == timeUp:
			empty := f.answer(ctx, page)
			empty.Info.RetryAfterMillis = int(max(idlePause-wait, 0).Milliseconds())
			return empty, nil
		case why == lookAgain:
			err = f.look(ctx)
		}
	}
	return ReaderPage{}, err
}

func (f *readerFetch) tracked() bool { return f.request.Received != nil }

// do runs a call in the session, and keeps its answer.
func (f *readerFetch) do(ctx context.Context, op storagerpc.Op, request uuid.UUID, call storagerpc.ReaderCall) error {
	call.Epoch, call.Tracked = f.request.SessionEpoch, f.tracked()
	answer, err := f.run(ctx, op, request, 0, call)
	if err == nil {
		f.progress = answer
	}
	return err
}

// look sees afresh where the Reader and its Feed stand.
func (f *readerFetch) look(ctx context.Context) error {
	if err := f.do(ctx, storagerpc.OpCheck, f.request.RequestID, storagerpc.ReaderCall{}); err != nil {
		return err
	}
	return f.lookAtFeed(ctx)
}

func (f *readerFetch) lookAtFeed(ctx context.Context) error {
	h, err := f.s.Router.Horizon(ctx, f.feed.ID)
	if f.horizons = map[uuid.UUID]feeds.Horizon{f.feed.ID: h}; err == nil && f.tracked() {
		_, err = feeds.Committed(*f.request.Received, f.feed, h)
	}
	return err
}

// from is the delivered position that the page follows.
func (f *readerFetch) from() order.Position {
	switch state := f.progress.Reader; {
	case f.tracked():
		return order.Later(f.received, state.Acked)
	case state.Page.Request == f.request.RequestID:
		return state.Page.From
	default:
		return state.Delivered
	}
}

// next gathers a page and notes it as delivered. It gives none if the Reader has changed meanwhile.
func (f *readerFetch) next(ctx context.Context) (*Page, error) {
	state, h, from := f.progress.Reader, f.horizons[f.feed.ID], f.from()
	after := order.Later(from, state.Origin.After)
	repeated := !f.tracked() && state.Page.Request == f.request.RequestID
	switch {
	case state.Page.InDoubt && !repeated && !f.tracked():
		return nil, f.resolveDoubt(ctx)
	case after.Stamp < h.Expired:
		gap := &api.Gap{FeedID: f.feed.ID, After: api.Nanos(after.Stamp), Through: api.Nanos(h.Expired)}
		if untold := f.gapAhead(); untold != nil {
			gap.After = min(gap.After, untold.After)
		}
		return nil, f.do(ctx, storagerpc.OpSkipExpired, uuid.Nil, storagerpc.ReaderCall{Seeks: state.Seeks, To: order.EndOf(h.Expired), Gap: gap})
	}
	page := newPage(f.feed, min(f.limit, state.Capacity), f.lease)
	if repeated {
		page.limit = state.Page.Records
	}
	passed, err := f.gather(ctx, h, after, page)
	switch {
	case errors.Is(err, api.CursorExpired):
		return nil, f.look(ctx)
	case page.count == 0 && passed.After(after):
		return page, f.pass(ctx, passed, err)
	case page.count == 0 || repeated && page.end() == state.Page.To:
		return page, err
	case repeated:
		return nil, f.do(ctx, storagerpc.OpUnsent, f.request.RequestID, storagerpc.ReaderCall{})
	}
	call := storagerpc.ReaderCall{Seeks: state.Seeks, From: from, To: page.end(), Records: page.count}
	if !f.tracked() {
		call.RequestedAt = f.asked
	}
	if err := f.do(ctx, storagerpc.OpDeliver, f.request.RequestID, call); err != nil {
		return nil, err
	}
	if noted := f.progress.Reader.Page; noted.Request != f.request.RequestID || noted.To != call.To {
		return nil, f.look(ctx)
	}
	return page, nil
}

// pass notes how far a search by event time has come. If a failure cut the search short, so does
// the fetch fail: an empty page would say that the Reader is caught up.
func (f *readerFetch) pass(ctx context.Context, to order.Position, cutShort error) error {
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

// gather fills a page. A Reader that starts at a time passes over earlier events up to the
// first that is late enough, and gather says how far. From that one on, it delivers every record.
func (f *readerFetch) gather(ctx context.Context, h feeds.Horizon, after order.Position, page *Page) (passed order.Position, err error) {
	start := f.progress.Reader.Origin.Start
	filters := start.Kind == api.StartTimestamp && f.from() == order.Position{}
	query := feeds.Query{After: anchored(after), Limit: page.limit}
	if filters {
		query.Limit = 0
	}
	ctx, cancel := context.WithTimeout(ctx, maxReadTime)
	defer cancel()
	found := false
	_, err = f.s.collect(ctx, h, query, page, func(records batch.Stamped, i int) verdict {
		if found || !filters || records.EventTime(i) >= start.Time {
			found = true
			return take
		}
		if !found {
			passed = records.Position(i)
		}
		return pass
	})
	return passed, err
}

// resolveDoubt waits for the gateway that has the last page to say how it went. If
// that has died, the page is delivered again: a duplicate is better than a hole.
func (f *readerFetch) resolveDoubt(ctx context.Context) error {
	doubted := f.progress.Reader.Page
	for until := time.Now().Add(maxDoubt); f.progress.Reader.Page == doubted; {
		why, err := f.s.sleep(ctx, vigil{resource: f.row.ID, version: f.progress.Version, until: until})
		op := storagerpc.OpCheck
		if why == timeUp {
			op = storagerpc.OpUnsent
		}
		if err == nil {
			err = f.do(ctx, op, doubted.Request, storagerpc.ReaderCall{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *readerFetch) answer(ctx context.Context, page *Page) ReaderPage {
	state, from := f.progress.Reader, f.from()
	answer := ReaderPage{Page: page, Info: api.ReaderPageInfo{Delivered: f.cursor(from), Acknowledged: f.cursor(state.Acked), RecommendedCapacity: state.Capacity}}
	answer.Info.Gap = f.gapAhead()
	if f.s.served(page); page.count == 0 {
		return answer
	}
	if answer.Info.Delivered = f.cursor(page.end()); !f.tracked() {
		answer.Settle = func(sent bool) {
			op := storagerpc.OpUnsent
			if sent {
				op = storagerpc.OpSent
			}
			// If this fails, the page stays in doubt, and so is delivered again.
			_ = f.do(context.WithoutCancel(ctx), op, f.request.RequestID, storagerpc.ReaderCall{})
		}
	}
	return answer
}
