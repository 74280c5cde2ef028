package consume

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/batch"
	"github.com/whitewater-go/whitewater/internal/feedio"
	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/admit"
)

// maxDoubt is how long a fetch waits for word that the page before it was sent.
// Without it, that page is taken as lost.
const maxDoubt = 2 * time.Second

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
	// progress and the one Horizon are as last seen.
	progress rpc.ProgressAnswer
	horizons map[uuid.UUID]feedio.Horizon
}

// Fetch gathers the page after the last, or waits for one.
func (r Reader) Fetch(ctx context.Context, request api.ReaderFetch, lease *admit.Lease) (ReaderPage, error) {
	limit, wait, err := checkFetchBounds(request.Limit, api.MaxReaderCapacity, api.MaxReaderCapacity, request.WaitMillis)
	f := &readerFetch{Reader: r, request: request, lease: lease, limit: limit}
	if err == nil && request.Received != nil {
		f.received, err = order.ParseCursor(*request.Received, r.feed.ID)
	}
	if err == nil && request.AckCursor != "" {
		_, err = r.ack(ctx, api.ReaderAck{InSession: request.InSession, Cursor: request.AckCursor, Received: request.Received}, 0)
	}
	if err == nil {
		err = f.look(ctx, rpc.OpFetch)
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
			return f.answer(ctx, page), nil
		case why == lookAgain:
			err = f.look(ctx, rpc.OpCheck)
		}
	}
	return ReaderPage{}, err
}

func (f *readerFetch) tracked() bool { return f.request.Received != nil }

// do runs a call in the session, and keeps its answer.
func (f *readerFetch) do(ctx context.Context, op rpc.Op, request uuid.UUID, call rpc.ReaderCall) error {
	call.Epoch, call.Tracked = f.request.SessionEpoch, f.tracked()
	answer, err := f.run(ctx, op, request, 0, call)
	if err == nil {
		f.progress = answer
	}
	return err
}

func (f *readerFetch) look(ctx context.Context, op rpc.Op) error {
	if err := f.do(ctx, op, uuid.Nil, rpc.ReaderCall{}); err != nil {
		return err
	}
	h, err := f.s.Router.Horizon(ctx, f.feed.ID)
	if f.horizons = map[uuid.UUID]feedio.Horizon{f.feed.ID: h}; err == nil && f.tracked() {
		_, err = feedio.Committed(*f.request.Received, f.feed, h)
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
		return nil, f.do(ctx, rpc.OpOvertaken, uuid.Nil, rpc.ReaderCall{Seeks: state.Seeks, To: order.EndOf(h.Expired), Gap: gap})
	}
	page := newPage(f.feed, min(f.limit, state.Capacity), f.lease)
	if repeated {
		page.limit = state.Page.Records
	}
	passed, err := f.gather(ctx, h, after, page)
	switch {
	case errors.Is(err, api.CursorExpired):
		return nil, f.look(ctx, rpc.OpCheck)
	case page.count == 0 && passed.After(after):
		return page, f.do(ctx, rpc.OpPass, uuid.Nil, rpc.ReaderCall{Seeks: state.Seeks, To: passed})
	case page.count == 0 || repeated && page.end() == state.Page.To:
		return page, err
	case repeated:
		return nil, f.do(ctx, rpc.OpUnsent, f.request.RequestID, rpc.ReaderCall{})
	}
	call := rpc.ReaderCall{Seeks: state.Seeks, From: from, To: page.end(), Records: page.count}
	if err := f.do(ctx, rpc.OpDeliver, f.request.RequestID, call); err != nil {
		return nil, err
	}
	if noted := f.progress.Reader.Page; noted.Request != f.request.RequestID || noted.To != call.To {
		return nil, f.look(ctx, rpc.OpCheck)
	}
	return page, nil
}

// gather fills a page. A Reader that starts at a time passes over earlier events until
// it has delivered something, and gather says how far.
func (f *readerFetch) gather(ctx context.Context, h feedio.Horizon, after order.Position, page *Page) (passed order.Position, err error) {
	start := f.progress.Reader.Origin.Start
	filters := start.Kind == api.StartTimestamp && f.from() == order.Position{}
	query := feedio.Query{After: after, Limit: page.limit}
	if filters {
		query.Limit = 0
	}
	ctx, cancel := context.WithTimeout(ctx, maxReadTime)
	defer cancel()
	found := false
	_, err = f.s.collect(ctx, h, query, page, func(records batch.Stamped, i int) verdict {
		if !filters || records.EventTime(i) >= start.Time {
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
		op := rpc.OpCheck
		if why == timeUp {
			op = rpc.OpUnsent
		}
		if err == nil {
			err = f.do(ctx, op, doubted.Request, rpc.ReaderCall{})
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
	if state.Gap != nil && from.Stamp < order.Stamp(state.Gap.Through) {
		answer.Info.Gap = state.Gap
	}
	if f.s.served(page); page.count == 0 {
		return answer
	}
	if answer.Info.Delivered = f.cursor(page.end()); !f.tracked() {
		answer.Settle = func(sent bool) {
			op := rpc.OpUnsent
			if sent {
				op = rpc.OpSent
			}
			// If this fails, the page stays in doubt, and so is delivered again.
			_ = f.do(context.WithoutCancel(ctx), op, f.request.RequestID, rpc.ReaderCall{})
		}
	}
	return answer
}
