package client

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/pkg/api"
)

var fetchRoute = route[api.Fetch, api.Page]{
	method: http.MethodPost, path: api.RouteTemporaryFetch,
	waitMillis: func(r api.Fetch) int64 { return r.WaitMillis },
}

// Fetch returns one page of a Feed. With WaitMillis it blocks until there is a
// record or that time is up. The page that ends a sealed Feed says so.
func (c *Client) Fetch(ctx context.Context, request api.Fetch) (api.Page, error) {
	return fetchRoute.call(ctx, c, request)
}

// CursorAt is the Cursor after which lie just those of a Feed's present records that
// were ingested at or after t. Its cost does not grow with the Feed.
func (c *Client) CursorAt(ctx context.Context, feed string, t time.Time) (api.Cursor, error) {
	first, err := c.Fetch(ctx, api.Fetch{Feed: feed, Limit: 1})
	if err != nil || len(first.Records) == 0 || !first.Records[0].IngestTime.Time().Before(t) {
		return "", err
	}
	page, err := c.Fetch(ctx, api.Fetch{Feed: feed, Limit: 1, Tail: true})
	if err != nil || len(page.Records) == 0 {
		return "", err
	}
	// A Cursor beyond the last record would be refused.
	last := page.Records[0]
	if last.IngestTime.Time().Before(t) {
		return last.Cursor, nil
	}
	return order.EndOf(order.Stamp(t.UnixNano() - 1)).Cursor(last.Source.FeedID), nil
}

// Records yields a Feed's records in order over one binary stream, which is the
// fastest way to read many. If the stream breaks it goes on from the last record,
// so none is skipped or repeated. It stays with the Feed if that is renamed.
//
// It ends at the Feed's present end. With Follow it waits for more, and ends without
// an error only after the last record of a sealed Feed. An error is yielded last.
// A Record's bytes are not reused, but keeping them keeps their whole batch.
func (c *Client) Records(ctx context.Context, request api.StreamRead) iter.Seq2[api.Record, error] {
	return func(yield func(api.Record, error) bool) {
		reader := streamReader{client: c, request: request, retries: startPatientRetries(c.retryFor), yield: yield}
		for !reader.done {
			if err := repeat(ctx, &reader.retries, false, func() error { return reader.attempt(ctx) }); err != nil {
				yield(api.Record{}, err)
				return
			}
		}
	}
}

type streamReader struct {
	client  *Client
	request api.StreamRead
	retries retry.Loop
	yield   func(api.Record, error) bool
	source  api.Source
	// done says that there is no more to read, or that the caller wants no more.
	done bool
}

// Each read of an HTTP/2 body is answered with a window update, so small batches are read many at a time.
const readAheadBytes = 128 << 10

var errStreamDone = errors.New("the stream is complete")

func (r *streamReader) attempt(ctx context.Context) error {
	g := r.client.gateways.next()
	if r.request.Follow {
		return r.follow(ctx, g)
	}
	return r.stream(ctx, g, false)
}

// open asks for a stream. One that is endless waits for more records.
func (r *streamReader) open(ctx context.Context, g *gateway, endless bool) (io.ReadCloser, error) {
	read := r.request
	read.Follow = endless
	request := outgoing{method: http.MethodPost, path: api.RouteFeedStream}
	request.body, _ = json.Marshal(read) // plain data always encodes
	if !endless {
		response, err := r.client.send(ctx, g, request) //nolint:bodyclose // the caller does
		if err != nil {
			return nil, err
		}
		return response.Body, nil
	}
	body, err := r.client.openStream(ctx, g, request, nil, openTimeout)
	if err == nil && !g.path.streamsResponses() { // this answer is the first to show a proxy
		_ = body.Close()
		return nil, errNoStream
	}
	return body, err
}

// stream reads one stream to its end.
func (r *streamReader) stream(ctx context.Context, g *gateway, endless bool) (err error) {
	body, err := r.open(ctx, g, endless)
	if errors.Is(err, errNoStream) {
		return err
	}
	mayBeRenamed := err != nil && !errors.Is(err, api.RateLimited) &&
		r.source.FeedID != uuid.Nil && r.request.Feed != ""
	if mayBeRenamed {
		// The Cursor alone names the Feed from here on.
		r.request.Feed = ""
		return r.stream(ctx, g, endless)
	}
	if err != nil {
		return err
	}
	defer body.Close()
	// Time spent waiting on a healthy stream, or in the caller's loop, is not failure.
	healthy := false
	began := time.Now()
	defer func() {
		if healthy {
			r.retries.Progressed(time.Now())
		} else if endless && errors.Is(err, api.Unavailable) {
			r.retries.Extend(time.Since(began))
		}
	}()
	frames := wire.NewReader(bufio.NewReaderSize(body, readAheadBytes), batch.MaxFrameBytes)
	for {
		kind, frame, err := frames.Next()
		if !healthy {
			waitedLong := endless && time.Since(began) > idleStream
			healthy = kind == stream.KindRecords || waitedLong
		}
		if err == nil {
			err = r.take(kind, frame, endless)
		}
		_, refusal := errors.AsType[*api.Error](err)
		switch {
		case errors.Is(err, errStreamDone):
			return nil
		case refusal:
			return err
		case err != nil:
			return r.client.noAnswer(ctx, g, err)
		}
	}
}

// idleStream is longer than a gateway takes to find that it cannot serve a read.
const idleStream = 10 * time.Second

func (r *streamReader) take(kind wire.Kind, frame []byte, endless bool) error {
	switch kind {
	case stream.KindSource:
		err := json.Unmarshal(frame, &r.source)
		if err == nil && r.request.After == "" {
			// Even before its first record, the read must not pass to another Feed that takes the name.
			r.request.After = order.Position{}.Cursor(r.source.FeedID)
		}
		return err
	case stream.KindEnd:
		if endless && !stream.Sealed(frame) {
			return errors.New("the stream ended, but the Feed is not sealed")
		}
		r.done = stream.Sealed(frame) || !r.request.Follow
		return errStreamDone
	case stream.KindRecords:
		records, err := batch.ParseStamped(frame)
		if err != nil {
			return err
		}
		for record := range records.Records(r.source) {
			if !r.give(record) {
				return errStreamDone
			}
		}
		return nil
	}
	return stream.Unexpected(kind, frame)
}

// give reports whether the caller wants more.
func (r *streamReader) give(record api.Record) bool {
	r.request.After = record.Cursor
	r.done = !r.yield(record, nil)
	return !r.done
}
