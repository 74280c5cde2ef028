package consume

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	defaultLimit = 100
	// maxReadTime bounds the gathering of one page, which a search by event time
	// through a long Feed could otherwise stretch past the SDKs' timeouts.
	maxReadTime = 20 * time.Second
)

// readPoint is where in a Feed a read begins, and how far it can go for now.
type readPoint struct {
	feed    catalog.Feed
	after   order.Position
	horizon feeds.Horizon
	// wait is what the Feed's quota has left of the time for which the read may wait.
	wait time.Duration
}

func (s Service) locate(ctx context.Context, name string, after api.Cursor, wait time.Duration) (readPoint, error) {
	feed, err := s.Catalog.Feed(ctx, name)
	if err != nil {
		return readPoint{}, err
	}
	position, err := order.ParseCursor(after, feed.ID)
	if err != nil {
		return readPoint{}, err
	}
	wait, err = s.admitRead(ctx, feed.ID, wait)
	if err != nil {
		return readPoint{}, err
	}
	horizon, err := s.Router.Horizon(ctx, feed.ID)
	if err != nil {
		return readPoint{}, err
	}
	_, err = feeds.Committed(after, feed, horizon)
	return readPoint{feed: feed, after: position, horizon: horizon, wait: wait}, err
}

// awaitMore moves past all that has been read, and waits for more. It reports false
// if ctx or the gateway ends first.
func (s Service) awaitMore(ctx context.Context, at *readPoint) (more bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.Stopping, cancel)()
	at.after = order.EndOf(at.horizon.Through)
	at.horizon, err = s.Router.Await(ctx, at.horizon)
	if ctx.Err() != nil {
		return false, nil
	}
	return err == nil, err
}

// Fetch gathers one page. Its memory is held by the lease.
func (s Service) Fetch(ctx context.Context, request api.Fetch, lease *memory.Lease) (*Page, error) {
	if err := checkFetch(request); err != nil {
		return nil, err
	}
	at, err := s.locate(ctx, request.Feed, request.After, waitTime(request.WaitMillis))
	if err != nil {
		return nil, err
	}
	page := newPage(at.feed, int(min(cmp.Or(request.Limit, defaultLimit), api.MaxPageRecords)), lease)
	page.next = request.After
	page.tail = request.Tail && request.AfterEventTime == nil
	page.since = request.AfterEventTime
	defer s.countDemand(page)
	if request.NewOnly {
		// The last record is read only for its Cursor.
		page.limit = 1
		page.tail = true
		err := s.gather(ctx, at, page)
		page.batches, page.count = nil, 0
		return page, err
	}

	waiting, cancel := context.WithTimeout(ctx, at.wait)
	defer cancel()
	for {
		if err := s.gather(ctx, at, page); err != nil {
			return page, err
		}
		if page.count > 0 || page.feedSealed || waiting.Err() != nil {
			return page, nil
		}
		if more, err := s.awaitMore(waiting, &at); !more {
			return page, err
		}
	}
}

func checkFetch(request api.Fetch) error {
	switch {
	case request.Limit < 0 || request.WaitMillis < 0:
		return errNegativeBounds()
	case request.NewOnly && request.After != "":
		return api.Errorf(api.InvalidRequest, "new_only cannot be combined with after").
			WithRemedy("send one of the two")
	case request.AfterEventTime != nil && (request.NewOnly || request.After != ""):
		return api.Errorf(api.InvalidRequest, "after_event_time_ns cannot be combined with after or new_only").
			WithRemedy("start with after_event_time_ns alone, and go on with after")
	}
	return nil
}

func (s Service) gather(ctx context.Context, at readPoint, page *Page) error {
	// A read that names no record to go on from begins at the earliest that is kept.
	unanchored := page.tail || at.after.Stamp == 0
	if unanchored && at.after.Stamp < at.horizon.Expired {
		page.next = order.EndOf(at.horizon.Expired).Cursor(at.feed.ID)
	}
	page.feedSealed = at.horizon.Ended()
	page.reachedEnd = !at.horizon.HasAfter(at.after)
	if page.reachedEnd {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, maxReadTime)
	defer cancel()
	query := feeds.Query{After: at.after, Limit: page.limit, Tail: page.tail}
	if page.since != nil {
		query.Limit = 0
	}
	enoughBytes := s.Quotas.PageBytes(at.feed.ID, math.MaxInt)
	for records, err := range s.Router.Read(memory.With(ctx, page.lease), at.horizon, query) {
		if err == nil {
			err = page.add(ctx, records)
		}
		switch {
		case err == nil && !page.full() && (page.tail || page.bytes < enoughBytes):
		case err == nil || page.count > 0 && !page.tail:
			return nil // a short page is still a true one
		case unanchored && errors.Is(err, api.CursorExpired):
			return api.Errorf(api.Unavailable, "records of Feed %s expired while the page was being gathered",
				at.feed.Name).WithRemedy("send the same request again")
		case ctx.Err() != nil:
			return api.Errorf(api.Unavailable, "no page of Feed %s could be gathered within %v",
				at.feed.Name, maxReadTime).
				WithRemedy("send the same request again, or start from a Cursor if this was a search by event time")
		default:
			return err
		}
	}
	page.reachedEnd = true
	return nil
}
