package core

import (
	"cmp"
	"context"
	"iter"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
)

// Records are those of one page. They stay in their stored form until All yields them,
// and their memory is held until the Request ends.
type Records struct {
	Count int
	All   iter.Seq[api.Record]
}

// Page is one page of a Feed.
type Page struct {
	Records
	// Next resumes after the page. It is empty at the start of an empty Feed.
	Next api.Cursor
	// Sealed says that no record will ever follow the page.
	Sealed bool
}

// SearchPage is the records that a search has found in one stretch of a Feed.
type SearchPage struct {
	Records
	Info api.SearchInfo
}

// MatchPage is a page of the records that a query matches.
type MatchPage struct {
	Records
	Info api.MatchInfo
}

func recordsOf(page *consume.Page) Records { return Records{Count: page.Len(), All: page.Records()} }

func pageOf(page *consume.Page) Page {
	return Page{Records: recordsOf(page), Next: page.Next(), Sealed: page.Sealed()}
}

// Fetch reads a page of a Feed, or waits for one. It needs read on the Feed.
func (r *Request) Fetch(ctx context.Context, request api.Fetch) (Page, error) {
	h, feed, err := r.holdRead(ctx, request.Feed, request.After)
	if err != nil {
		return Page{}, err
	}
	defer h.release()
	request.Feed = feed
	page, err := r.reading(h).Fetch(h.ctx, request, r.lease)
	if err != nil {
		return unlessRevoked(h, Page{}, err)
	}
	return unlessRevoked(h, pageOf(page), nil)
}

// LookupRecord reads the one record that has a Cursor. It needs read on the Feed.
func (r *Request) LookupRecord(ctx context.Context, feed string, cursor api.Cursor) (Records, error) {
	if err := cmp.Or(need("feed", feed != ""), need("cursor", cursor != "")); err != nil {
		return Records{}, err
	}
	h, err := r.holdFeed(ctx, feed)
	if err != nil {
		return Records{}, err
	}
	defer h.release()
	page, err := r.reading(h).Lookup(h.ctx, feed, cursor, r.lease)
	if err != nil {
		return unlessRevoked(h, Records{}, err)
	}
	return unlessRevoked(h, recordsOf(page), nil)
}

// Search finds records by key, event time or metadata. It needs read on the Feed.
func (r *Request) Search(ctx context.Context, request api.Search) (SearchPage, error) {
	h, feed, err := r.holdRead(ctx, request.Feed, request.After)
	if err != nil {
		return SearchPage{}, err
	}
	defer h.release()
	request.Feed = feed
	page, info, err := r.reading(h).Search(h.ctx, request, r.lease)
	if err != nil {
		return unlessRevoked(h, SearchPage{}, err)
	}
	return unlessRevoked(h, SearchPage{Records: recordsOf(page), Info: info}, nil)
}

// QueryRecords finds the records that have a key or meet a condition, in either direction. It needs read on the Feed.
func (r *Request) QueryRecords(ctx context.Context, request api.QueryRecords) (MatchPage, error) {
	h, feed, err := r.holdRead(ctx, request.Feed, cmp.Or(request.After, request.Through))
	if err != nil {
		return MatchPage{}, err
	}
	defer h.release()
	request.Feed = feed
	page, info, err := r.reading(h).Query(h.ctx, request, r.lease)
	if err != nil {
		return unlessRevoked(h, MatchPage{}, err)
	}
	return unlessRevoked(h, MatchPage{Records: recordsOf(page), Info: info}, nil)
}

// FrameSink is where a streamed read goes. A slow one slows the read.
type FrameSink interface {
	Send(wire.Frame) error
	// Flush is called before the stream waits for new records.
	Flush() error
}

// StreamOut sends a Feed's records in the frames that docs/streams.md describes, for as
// long as the Principal has read on the Feed.
func (r *Request) StreamOut(ctx context.Context, request api.StreamRead, out FrameSink) error {
	h, feed, err := r.holdRead(ctx, request.Feed, request.After)
	if err != nil {
		return err
	}
	defer h.release()
	request.Feed = feed
	if err := r.reading(h).Stream(h.ctx, request, heldSink{out, h}); err != nil {
		return cmp.Or(h.revoked(), err)
	}
	return nil
}

// heldSink sends nothing once its hold has been revoked, not even what was read before.
type heldSink struct {
	FrameSink
	hold hold
}

func (s heldSink) Send(frame wire.Frame) error {
	if err := s.hold.revoked(); err != nil {
		return err
	}
	return s.FrameSink.Send(frame)
}
