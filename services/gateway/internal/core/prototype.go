package core

import (
	"context"
	"path"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/prototype"
)

// permitPrototype needs the action on the Feed behind a prototype stream. All of these
// operations are open to guests.
func (r *Request) permitPrototype(ctx context.Context, action api.Action, stream string) error {
	return r.permitOrGuest(ctx, onFeed(action, prototype.FeedName(stream)))
}

// CreatePrototype makes a prototype stream, unless it is there. It needs write on the
// stream's Feed, and is open to guests.
func (r *Request) CreatePrototype(ctx context.Context, stream string) (api.Stream, error) {
	if err := r.permitPrototype(ctx, api.Write, stream); err != nil {
		return api.Stream{}, err
	}
	return r.core.prototype.Create(ctx, stream)
}

// ListPrototypes describes the prototype streams that the Principal may read. It needs
// read on their Domain, and is open to guests.
func (r *Request) ListPrototypes(ctx context.Context) ([]api.Stream, error) {
	readsDomain := func(a catalog.Access) error { return a.OverDomain(api.Read, api.PrototypeDomain) }
	if err := r.permitOrGuest(ctx, readsDomain); err != nil {
		return nil, err
	}
	visible := func(feed string) bool { return r.principal.guest || r.meets(onFeed(api.Read, feed)) }
	return r.core.prototype.List(ctx, visible)
}

// DescribePrototype counts a prototype stream's records. It needs read on the stream's
// Feed, and is open to guests.
func (r *Request) DescribePrototype(ctx context.Context, stream string) (api.Stream, error) {
	if err := r.permitPrototype(ctx, api.Read, stream); err != nil {
		return api.Stream{}, err
	}
	return r.core.prototype.Describe(ctx, stream)
}

// AppendToPrototype appends one record, and creates its stream if need be. It needs write
// on the stream's Feed, and is open to guests.
func (r *Request) AppendToPrototype(ctx context.Context, record api.StreamAppend) (api.StreamAppended, error) {
	if err := r.permitPrototype(ctx, api.Write, record.Stream); err != nil {
		return api.StreamAppended{}, err
	}
	if err := r.useInput(contentBytes(record.Content)); err != nil {
		return api.StreamAppended{}, err
	}
	return r.core.prototype.Append(r.inTurn(ctx), record)
}

// ReadPrototype reads a page of a prototype stream, without waiting. A limit of zero
// means the default. It needs read on the stream's Feed, and is open to guests.
func (r *Request) ReadPrototype(ctx context.Context, stream string, after api.Cursor, limit int64) (Page, error) {
	if err := r.permitPrototype(ctx, api.Read, stream); err != nil {
		return Page{}, err
	}
	feed, err := r.core.prototype.Feed(ctx, stream)
	if err != nil {
		return Page{}, err
	}
	if err := r.permitOrGuest(ctx, func(a catalog.Access) error { return a.OnFeed(api.Read, feed.ID) }); err != nil {
		return Page{}, err
	}
	request := api.Fetch{Feed: feed.Name, After: after, Limit: limit}
	page, err := r.core.consume.Bound(feed).Fetch(r.inTurn(ctx), request, r.lease)
	if err != nil {
		return Page{}, err
	}
	page.Source = api.Source{FeedName: path.Base(stream), FullFeedName: stream}
	return pageOf(page), nil
}
