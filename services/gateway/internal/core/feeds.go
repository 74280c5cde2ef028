package core

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
)

// holdFeed holds the right to read a Feed, which it follows through a rename.
func (r *Request) holdFeed(ctx context.Context, name string) (hold, error) {
	if !r.limited() {
		return hold{ctx: r.inTurn(ctx)}, nil
	}
	if err := r.permit(ctx, onFeed(api.Read, name)); err != nil {
		return hold{}, err
	}
	feed, err := r.core.catalog.Feed(ctx, name)
	if err != nil {
		return hold{}, err
	}
	h, err := r.hold(ctx, func(a catalog.Access) error { return a.OnFeed(api.Read, feed.ID) })
	h.feed = &feed
	return h, err
}

// reading reads the very Feed that holdFeed has checked, though a rename may have given its name to another since.
func (r *Request) reading(h hold) consume.Service {
	if h.feed == nil {
		return r.core.consume
	}
	return r.core.consume.Bound(*h.feed)
}

// holdRead is holdFeed for a read that may go on from a Cursor, and also gives the Feed's
// name. A read that names no Feed means the Cursor's, whatever that is called by now.
func (r *Request) holdRead(ctx context.Context, name string, after api.Cursor) (h hold, feed string, err error) {
	switch {
	case name != "":
		err = r.checkNotRenamed(ctx, name, after)
	case after != "":
		name, err = r.feedOfCursor(ctx, after)
	default:
		err = MissingField("feed")
	}
	if err != nil {
		return hold{}, "", err
	}
	h, err = r.holdFeed(ctx, name)
	return h, name, err
}

func (r *Request) feedOfCursor(ctx context.Context, cursor api.Cursor) (name string, err error) {
	id := order.FeedOf(cursor)
	if _, err := order.ParseCursor(cursor, id); err != nil {
		return "", err
	}
	return r.feedName(ctx, api.Read, id)
}

// feedName is the present name of a Feed on which the Principal has the action.
// A journal's is empty, which names nothing.
func (r *Request) feedName(ctx context.Context, action api.Action, id uuid.UUID) (string, error) {
	if err := r.permit(ctx, func(a catalog.Access) error { return a.OnFeed(action, id) }); err != nil {
		return "", err
	}
	feed, err := catalogcache.Resolve(ctx, r.core.catalog, func(state catalog.State) (catalog.Feed, error) {
		return state.FeedByID(id)
	})
	return feed.Name, err
}

// checkNotRenamed refuses a Cursor whose Feed has another name, and says which. It keeps
// quiet unless the Principal may read both, and the read then fails in its usual words.
func (r *Request) checkNotRenamed(ctx context.Context, name string, after api.Cursor) error {
	own, known := r.core.catalog.State().Feeds.Get(order.FeedOf(after))
	hasOtherName := known && !own.Dropped && own.Name != name && own.Name != ""
	if !hasOtherName {
		return nil
	}
	if !r.meets(onFeed(api.Read, name)) || !r.meets(onFeed(api.Read, own.Name)) {
		return nil
	}
	named, err := r.core.catalog.Feed(ctx, name)
	if err == nil {
		_, err = order.ParseCursor(after, named.ID)
	}
	if !errors.Is(err, api.Refused) {
		return err
	}
	return api.AsError(err).WithRemedy("the Cursor is of the Feed now named %s; read that, or leave feed out", own.Name)
}
