package consume

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/value/expr"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A query reads a stretch of its Feed at a time, each longer than the last, so its cost is in proportion to how far it
// has to go. A page ends after the stretch that uses up its share of work.
const (
	maxStretchRecords = 1 << 16
	maxStretchBytes   = 4 << 20

	maxQueriedRecords = 50_000
	maxQueriedBytes   = 16 << 20
	// A query for one key may have storage read so many times more, as storage sends on only that key's window.
	keyedFactor = 8
	// maxQueryTime ends a page whose stretches are slow, or many.
	maxQueryTime = 2 * time.Second
)

// Query gathers a page of the records that match. Its memory is held by the lease.
func (s Service) Query(
	ctx context.Context, request api.QueryRecords, lease *memory.Lease,
) (*Page, api.MatchInfo, error) {
	filter, err := expr.NewFilter(request.Where)
	if err := cmp.Or(checkQuery(request), err); err != nil {
		return nil, api.MatchInfo{}, err
	}
	at, err := s.locate(ctx, request.Feed, request.After, waitTime(request.WaitMillis))
	if err != nil {
		return nil, api.MatchInfo{}, err
	}
	q := recordQuery{
		service: s, request: request, after: at.after,
		page: newPage(at.feed, int(min(cmp.Or(request.Limit, defaultLimit), api.MaxPageRecords)), lease),
	}
	if q.limit, err = order.ParseCursor(request.Through, at.feed.ID); err != nil {
		return nil, api.MatchInfo{}, err
	}
	if request.Where != "" {
		q.sieve = &expr.Sieve{Filter: filter, Reserve: func(bytes int) error { return lease.Take(ctx, bytes) }}
	}
	defer q.charge()

	waiting, cancel := context.WithTimeout(ctx, at.wait)
	defer cancel()
	for {
		if err := q.gather(memory.With(ctx, lease), at.horizon); err != nil {
			return nil, api.MatchInfo{}, err
		}
		info := q.info(at.horizon)
		hasNews := q.page.count > 0 || len(info.Warnings) > 0
		if hasNews || !info.Done || info.Sealed || q.spent() || waiting.Err() != nil {
			return q.page, info, nil
		}
		if more, err := s.awaitMore(waiting, &at); !more {
			return q.page, info, err
		}
	}
}

func checkQuery(request api.QueryRecords) error {
	switch {
	case request.Limit < 0 || request.WaitMillis < 0:
		return errNegativeBounds()
	case request.WaitMillis > 0 && (request.Reverse || request.Through != ""):
		return api.Errorf(api.InvalidRequest, "wait_ms cannot be combined with reverse or through").
			WithRemedy("leave it out: new records lie beyond such a query")
	case request.Key != nil && len(request.Key) == 0:
		return api.Errorf(api.InvalidRequest, "key_base64 is empty").WithRemedy("give a key, or leave it out")
	}
	return nil
}

// recordQuery gathers one page.
type recordQuery struct {
	service Service
	request api.QueryRecords
	// sieve is nil without a condition.
	sieve *expr.Sieve
	page  *Page
	// limit is the request's Through, if it has one.
	limit order.Position

	// What is left to look at lies after after, and through through.
	after, through order.Position
	// scanned and scannedBytes are what storage has read.
	scanned, scannedBytes int
}

func (q *recordQuery) done() bool { return !q.through.After(q.after) }

func (q *recordQuery) info(h feeds.Horizon) api.MatchInfo {
	feed := q.page.feed.ID
	info := api.MatchInfo{
		Next: q.after.Cursor(feed), Done: q.done(), End: feeds.Past(h.Through).Cursor(feed), Sealed: h.Ended(),
		Scanned: int64(q.scanned),
	}
	if q.request.Reverse {
		info.Next = q.through.Cursor(feed)
	}
	if q.sieve != nil {
		info.Warnings = q.sieve.Warnings()
	}
	return info
}

func (q *recordQuery) charge() {
	q.service.Quotas.Charge(q.page.feed.ID, quota.Read, q.scannedBytes)
	size := 0
	for _, record := range q.page.batches {
		size += len(record.Bytes())
	}
	q.service.Demand.ReadFeed(q.page.feed.ID, q.page.count, size)
}

// allowance is how much more storage may read for the page.
func (q *recordQuery) allowance() (records, bytes int) {
	records, bytes = maxQueriedRecords, maxQueriedBytes
	if q.request.Key != nil {
		records, bytes = keyedFactor*records, keyedFactor*bytes
	}
	return records - q.scanned, q.service.Quotas.PageBytes(q.page.feed.ID, bytes) - q.scannedBytes
}

func (q *recordQuery) spent() bool {
	records, bytes := q.allowance()
	return records <= 0 || bytes <= 0 || q.full()
}

// full reports whether the page ends before the next record.
func (q *recordQuery) full() bool {
	return q.page.full() || q.page.bytes >= maxConsumerPageBytes || q.sieve != nil && q.sieve.Spent()
}

// gather looks at what the Horizon covers, until the page has had its share of work.
func (q *recordQuery) gather(ctx context.Context, h feeds.Horizon) error {
	q.through = feeds.Past(h.Through)
	if q.request.Through != "" && q.through.After(q.limit) {
		q.through = q.limit
	}
	// A query that names no record to go on from is for those that are kept.
	unanchored := q.after.Stamp == 0
	if unanchored {
		q.after = feeds.Past(h.Expired)
	} else if q.after.Stamp < h.Expired && !q.done() {
		return storagerpc.Expired(q.page.feed.ID, h.Expired)
	}
	ctx, cancel := context.WithTimeout(ctx, maxReadTime)
	defer cancel()
	began, after, through := time.Now(), q.after, q.through
	var err error
	for wanted := q.page.limit; err == nil && !q.done() && !q.spent(); wanted = min(4*wanted, maxStretchRecords) {
		err = q.readStretch(ctx, h, wanted)
		if time.Since(began) > maxQueryTime {
			break
		}
	}
	switch {
	case err == nil || q.after != after || q.through != through:
		return nil // a short page is still a true one
	case unanchored && errors.Is(err, api.CursorExpired):
		return api.Errorf(api.Unavailable, "records of Feed %s expired while the page was being gathered",
			q.page.feed.Name).WithRemedy("send the same request again")
	case ctx.Err() != nil:
		return api.Errorf(api.Unavailable, "no page of Feed %s could be gathered within %v",
			q.page.feed.Name, maxReadTime).WithRemedy("send the same request again")
	}
	return err
}

// errPageEnds ends a stretch early.
var errPageEnds = errors.New("the page is full")

// readStretch looks at about so many more records, or at as many as are likely to hold so many of the key's window.
func (q *recordQuery) readStretch(ctx context.Context, h feeds.Horizon, wanted int) error {
	read := feeds.Query{After: anchored(q.after), Until: q.through.Stamp}
	if q.request.Key != nil {
		read.Windows.Add(order.WindowOf(q.request.Key))
		wanted *= order.Windows
	}
	records, bytes := q.allowance()
	plan := read
	plan.Limit, plan.Tail = min(wanted, records, maxStretchRecords), q.request.Reverse
	stretch, err := q.service.Router.Stretch(ctx, h, plan, min(bytes, maxStretchBytes))
	if err != nil {
		return err
	}
	if q.request.Key != nil {
		q.scanned += int(stretch.Records)
		q.scannedBytes += int(stretch.Bytes)
	}
	if q.request.Reverse {
		read.After = order.Later(read.After, order.EndOf(stretch.Edge))
		return q.readBackward(ctx, h, read)
	}
	read.Until = stretch.Edge
	return q.readForward(ctx, h, read)
}

func (q *recordQuery) readForward(ctx context.Context, h feeds.Horizon, read feeds.Query) error {
	for records, err := range q.service.Router.Read(ctx, h, read) {
		if err != nil {
			return err
		}
		q.count(records)
		for i := range records.CountThrough(q.through) {
			if err := q.judge(ctx, records, i); err != nil {
				return err
			}
			q.after = records.Position(i)
		}
	}
	if end := order.EndOf(read.Until); q.through.After(end) {
		q.after = end
	} else {
		q.after = q.through
	}
	return nil
}

// readBackward holds the whole stretch, as storage reads only forwards.
func (q *recordQuery) readBackward(ctx context.Context, h feeds.Horizon, read feeds.Query) error {
	held := q.page.lease.Part()
	defer held.Release()
	var stretch []batch.Stamped
	for records, err := range q.service.Router.Read(ctx, h, read) {
		if err == nil {
			err = held.Take(ctx, storagerpc.RoomFor(records))
		}
		if err != nil {
			return err
		}
		q.count(records)
		stretch = append(stretch, records)
	}
	for _, records := range slices.Backward(stretch) {
		for i := records.CountThrough(q.through) - 1; i >= 0; i-- {
			if err := q.judge(ctx, records, i); err != nil {
				return err
			}
			q.through = records.Position(i).Previous()
		}
	}
	q.through = read.After
	if read.After == anchored(q.after) {
		q.through = q.after
	}
	return nil
}

// count notes what storage has read, unless that was more than it has sent.
func (q *recordQuery) count(records batch.Stamped) {
	if q.request.Key == nil {
		q.scanned += records.Len()
		q.scannedBytes += len(records.Bytes())
	}
}

// judge adds a record to the page if it matches. After an error the record has yet to be looked at.
func (q *recordQuery) judge(ctx context.Context, records batch.Stamped, i int) error {
	if q.request.Key != nil && !bytes.Equal(records.Key(i), q.request.Key) {
		return nil
	}
	if q.full() {
		return errPageEnds
	}
	if q.sieve != nil {
		at := records.Position(i)
		scope := expr.Scope{Content: records.Content(i), Event: records.EventTime(i), Ingest: api.Nanos(at.Stamp)}
		name := func() string { return "the record at " + string(at.Cursor(q.page.feed.ID)) }
		if keep, err := q.sieve.Keeps(&scope, name); !keep {
			return err
		}
	}
	return q.page.addRun(ctx, records.Slice(i, i+1))
}
