package feeds

import (
	"context"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxResolving Feeds are asked for their Horizons at once.
const maxResolving = 32

// Horizons is the part of a Router that finds where Feeds begin and end.
type Horizons interface {
	Horizon(ctx context.Context, feed uuid.UUID) (Horizon, error)
}

// Resolve finds where a seek puts each of a Subscription's Feeds. A Cursor applies only to its own.
func Resolve(
	ctx context.Context, feeds Horizons, sources []catalog.Subscribed, to api.Start,
) ([]storagerpc.Place, error) {
	return resolve(ctx, feeds, sources, to, func(h Horizon) catalog.Extent {
		return catalog.Extent{Expired: h.Expired, End: h.Through}
	})
}

// Begin finds where a Subscription starts. That is as of its creation, however much later it is first
// used. It leaves out the Feeds that came after it, which start at their beginning.
func Begin(
	ctx context.Context, feeds Horizons, state catalog.State, sub catalog.Subscription,
) ([]storagerpc.Place, error) {
	sources := slices.DeleteFunc(state.SourcesOf(sub), func(s catalog.Subscribed) bool { return s.Later })
	return resolve(ctx, feeds, sources, sub.Start, func(h Horizon) catalog.Extent {
		return h.AtCreation(sub.AtCreation, sub.CreatedAt)
	})
}

// AtCreation is the Feed's Extent when a consumer was created. Without one that was noted then, as
// for the consumers of Release 1, it goes by control's clock.
func (h Horizon) AtCreation(noted *catalog.Extent, createdAt int64) catalog.Extent {
	if noted != nil {
		expired := max(noted.Expired, noted.ExpiredByFeed[h.Feed()])
		return catalog.Extent{Expired: min(expired, h.Expired), End: noted.End}
	}
	created := order.Stamp(createdAt)
	extent := catalog.Extent{End: min(h.Through, created)}
	if h.Expired < created {
		extent.Expired = h.Expired
	}
	return extent
}

// resolve places a Start within the Extent that it refers to in each Feed.
func resolve(
	ctx context.Context, feeds Horizons, sources []catalog.Subscribed, start api.Start,
	extentOf func(Horizon) catalog.Extent,
) ([]storagerpc.Place, error) {
	if start.Kind == api.StartCursor {
		i := slices.IndexFunc(sources, func(s catalog.Subscribed) bool { return s.ID == order.FeedOf(start.Cursor) })
		if i < 0 {
			return nil, api.Errorf(api.InvalidCursor, "%.64q is not a Cursor of its source", start.Cursor).
				WithRemedy("give SEEK SUBSCRIPTION one that the source returned")
		}
		sources = sources[i : i+1]
	}
	places := make([]storagerpc.Place, len(sources))
	var asking errgroup.Group
	asking.SetLimit(maxResolving)
	for i, source := range sources {
		asking.Go(func() error {
			h, err := feeds.Horizon(ctx, source.ID)
			if err != nil {
				return err
			}
			extent := extentOf(h)
			place := &places[i]
			place.Feed = source.ID
			switch start.Kind {
			case api.StartNow:
				place.Position = Past(extent.End)
			case api.StartTimestamp:
				justBefore := order.Stamp(max(start.Time, 1)) - 1
				place.Position = Past(max(justBefore, extent.Expired))
			case api.StartCursor:
				place.Position, err = Committed(start.Cursor, source.Feed, h)
			default:
				place.Position = Past(extent.Expired)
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
		err = api.Errorf(api.InvalidCursor,
			"the Cursor %s lies beyond the last committed record of Feed %s", cursor, feed.Name).
			WithRemedy("pass a Cursor that this Feed returned, or none to read from its start")
	}
	return p, err
}
