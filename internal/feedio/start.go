package feedio

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxResolving Feeds are asked for their Horizons at once.
const maxResolving = 32

// Resolve finds where a Start lies in each of a Subscription's Feeds. A Cursor applies only to its own.
func (r *Router) Resolve(ctx context.Context, sources []catalog.Subscribed, start api.Start) ([]rpc.Place, error) {
	if start.Kind == api.StartCursor {
		i := slices.IndexFunc(sources, func(s catalog.Subscribed) bool { return s.ID == order.FeedOf(start.Cursor) })
		if i < 0 {
			return nil, api.Errorf(api.InvalidCursor, "%.64q is not a Cursor of its source", start.Cursor).WithRemedy("give SEEK SUBSCRIPTION one that the source returned")
		}
		sources = sources[i : i+1]
	}
	places := make([]rpc.Place, len(sources))
	var asking errgroup.Group
	asking.SetLimit(maxResolving)
	for i, source := range sources {
		asking.Go(func() error {
			h, err := r.Horizon(ctx, source.ID)
			switch places[i] = (rpc.Place{Feed: source.ID, Position: Past(h.Expired)}); {
			case err != nil:
			case start.Kind == api.StartNow:
				places[i].Position = Past(h.Through)
			case start.Kind == api.StartTimestamp:
				places[i].Position = Past(max(order.Stamp(max(start.Time, 1))-1, h.Expired))
			case start.Kind == api.StartCursor:
				places[i].Position, err = Committed(start.Cursor, source.Feed, h)
			}
			return err
		})
	}
	return places, asking.Wait()
}

// Past is the position that follows every record up to a stamp. For no stamp it is the Feed's start.
func Past(s order.Stamp) order.Position {
	if s <= 0 {
		return order.Position{}
	}
	return order.EndOf(s)
}

// Committed gives the position of a Cursor that lies within the Horizon.
func Committed(cursor api.Cursor, feed catalog.Feed, h Horizon) (order.Position, error) {
	p, err := order.ParseCursor(cursor, feed.ID)
	if err == nil && p.Stamp > h.Through {
		err = api.Errorf(api.InvalidCursor, "the Cursor %s lies beyond the last committed record of Feed %s", cursor, feed.Name).
			WithRemedy("pass a Cursor that this Feed returned, or none to read from its start")
	}
	return p, err
}
