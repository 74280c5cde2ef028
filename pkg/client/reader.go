package client

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// DefaultCapacity is the most records in a Reader's page, unless its ReaderConfig says otherwise.
const DefaultCapacity = 1024

// longPoll is how long one fetch of a loop waits.
const longPoll = api.MaxWaitMillis * time.Millisecond

var (
	readerOpenRoute = route[api.ReaderOpen, api.ReaderSession]{
		method: http.MethodPost, path: api.RouteReaderOpen, writes: true,
	}
	readerAckRoute = route[api.ReaderAck, api.ReaderSession]{
		method: http.MethodPost, path: api.RouteReaderAck, writes: true,
	}
	readerCloseRoute = route[api.InSession, api.ReaderSession]{
		method: http.MethodPost, path: api.RouteReaderClose, writes: true,
	}
	readerFetchRoute = route[api.ReaderFetch, api.ReaderPage]{
		method: http.MethodPost, path: api.RouteReaderFetch, accept: api.MediaFrames, parse: parseReaderPage,
		waitMillis: func(r api.ReaderFetch) int64 { return r.WaitMillis }, patient: true,
	}
)

// ReaderConfig names a Reader.
type ReaderConfig struct {
	Name string
	// Feed, if set, has the Reader created on it, at Start, if there is none.
	Feed  string
	Start api.Start
	// Capacity is the most records in a page.
	Capacity int
}

// Reader reads through one session of a named Reader. Only the newest session of a name
// works: once another is opened, or the Reader is moved by someone else's seek, this one
// fails with api.StaleEpoch. What was not acknowledged goes to the next session.
//
// Each fetch says what was last received, so a page that is lost on its way is never skipped.
// Ack may be called while a Fetch waits. Other calls must not overlap.
type Reader struct {
	client *Client
	cfg    ReaderConfig

	mu       sync.Mutex
	session  api.ReaderSession
	received api.Cursor
}

// OpenReader starts a session after the last acknowledged record, and fences the one before.
func (c *Client) OpenReader(ctx context.Context, cfg ReaderConfig) (*Reader, error) {
	if cfg.Feed != "" {
		create := api.CreateReader{Name: cfg.Name, Feed: cfg.Feed, Start: cfg.Start, IfNotExists: true}
		if err := c.do(ctx, create); err != nil {
			return nil, err
		}
	}
	r := &Reader{client: c, cfg: cfg}
	if err := r.Reopen(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

// Reopen takes the name back with a new session, which begins after the last acknowledged record.
func (r *Reader) Reopen(ctx context.Context) error {
	open := api.ReaderOpen{RequestID: uuid.New(), Reader: r.cfg.Name, Capacity: cmp.Or(r.cfg.Capacity, DefaultCapacity)}
	session, err := readerOpenRoute.call(ctx, r.client, open)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.session = session
	r.received = *cmp.Or(session.Acknowledged, new(api.Cursor))
	return nil
}

// Session is the session as it was opened.
func (r *Reader) Session() api.ReaderSession {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.session
}

func (r *Reader) request() (api.InSession, *api.Cursor) {
	r.mu.Lock()
	defer r.mu.Unlock()
	session := api.InSession{RequestID: uuid.New(), Reader: r.cfg.Name, SessionEpoch: r.session.SessionEpoch}
	return session, new(r.received)
}

// Fetch returns the page after the last that it returned. If there is no record yet it
// blocks until there is, or for as long as wait, which is capped at 30 s.
func (r *Reader) Fetch(ctx context.Context, wait time.Duration) (api.ReaderPage, error) {
	session, received := r.request()
	fetch := api.ReaderFetch{InSession: session, Received: received, WaitMillis: wait.Milliseconds()}
	page, err := readerFetchRoute.call(ctx, r.client, fetch)
	if err != nil || len(page.Records) == 0 {
		return page, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range page.Records {
		page.Records[i].Source = r.session.Source
	}
	r.received = page.Records[len(page.Records)-1].Cursor
	return page, nil
}

// Pages yields each page that has records or reports a gap, and waits for more. It
// acknowledges nothing. An error is yielded last.
func (r *Reader) Pages(ctx context.Context) iter.Seq2[api.ReaderPage, error] {
	return func(yield func(api.ReaderPage, error) bool) {
		var reported api.Gap
		for {
			page, err := r.Fetch(ctx, longPoll)
			if page.Gap != nil && *page.Gap == reported {
				page.Gap = nil
			} else if page.Gap != nil {
				reported = *page.Gap
			}
			if err == nil && len(page.Records) == 0 && page.Gap == nil {
				continue
			}
			if !yield(page, err) || err != nil {
				return
			}
		}
	}
}

// Ack durably acknowledges a record that was fetched, and all before it.
func (r *Reader) Ack(ctx context.Context, cursor api.Cursor) error {
	session, received := r.request()
	_, err := readerAckRoute.call(ctx, r.client, api.ReaderAck{InSession: session, Cursor: cursor, Received: received})
	return err
}

// Seek moves the Reader, and goes on from there in a new session.
func (r *Reader) Seek(ctx context.Context, to api.Start) error {
	if _, err := r.client.SeekReader(ctx, r.cfg.Name, to); err != nil {
		return err
	}
	return r.Reopen(ctx)
}

// Close ends the session. It acknowledges nothing.
func (r *Reader) Close(ctx context.Context) error {
	session, _ := r.request()
	_, err := readerCloseRoute.call(ctx, r.client, session)
	return err
}

// CreateReader is CREATE READER.
func (c *Client) CreateReader(ctx context.Context, reader api.CreateReader) (api.Reader, error) {
	return RunOne[api.Reader](ctx, c, reader)
}

// DescribeReader gives a Reader with its progress and lag. It fences nobody.
func (c *Client) DescribeReader(ctx context.Context, name string) (api.Reader, error) {
	return RunOne[api.Reader](ctx, c, api.Describe{Kind: api.KindReader, Name: name})
}

// Readers lists those that the key may read.
func (c *Client) Readers(ctx context.Context) ([]api.Reader, error) {
	return listAll[api.Reader](ctx, c, api.ListReaders)
}

// SeekReader is SEEK READER. A Consumer that is running goes on from the new place.
func (c *Client) SeekReader(ctx context.Context, name string, to api.Start) (api.Reader, error) {
	return RunOne[api.Reader](ctx, c, api.SeekReader{Reader: name, Start: to})
}

// ReaderDemand counts each Reader's calls. It needs an admin's key.
func (c *Client) ReaderDemand(ctx context.Context) (api.ReaderDemand, error) {
	return getWith[api.ReaderDemand](ctx, c, api.RouteReaderDemand, nil)
}
