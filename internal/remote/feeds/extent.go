package feeds

import (
	"context"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// extentTimeout is how long the creation of a consumer waits for an Extent that it can do without.
const extentTimeout = time.Second

// Closer is the part of a Router that closes time.
type Closer interface {
	HorizonAt(ctx context.Context, feed uuid.UUID, at order.Stamp) (Horizon, error)
}

// ExtentFor finds what a Proposal of the command should carry as its Extent, which may be nil.
// Only a consumer that starts now fails for want of one.
func ExtentFor(
	ctx context.Context, feeds Closer, state catalog.State, command api.Command,
) (*catalog.SourceExtent, error) {
	consumer, ok := state.ConsumerMadeBy(command)
	if !ok {
		return nil, nil
	}
	if consumer.Start.Kind != api.StartNow {
		ctx, cancel := context.WithTimeout(ctx, extentTimeout)
		defer cancel()
		found, _ := extentOf(ctx, feeds, consumer, 0) // without it, Horizon.AtCreation goes by the clock
		return found, nil
	}
	found, err := extentOf(ctx, feeds, consumer, 0)
	if err != nil || len(consumer.Feeds) < 2 {
		return found, err
	}
	// One stamp stands for all the Feeds, so none whose clock is behind may stamp a later record below it.
	if _, err := extentOf(ctx, feeds, consumer, found.End); err != nil {
		return nil, err
	}
	return found, nil
}

// extentOf has each of the consumer's Feeds close at least the given time. It is nil with an error.
func extentOf(
	ctx context.Context, feeds Closer, consumer catalog.NewConsumer, at order.Stamp,
) (*catalog.SourceExtent, error) {
	horizons := make([]Horizon, len(consumer.Feeds))
	asking, ctx := errgroup.WithContext(ctx)
	asking.SetLimit(maxResolving)
	for i, feed := range consumer.Feeds {
		asking.Go(func() (err error) {
			horizons[i], err = feeds.HorizonAt(ctx, feed, at)
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}
	found := &catalog.SourceExtent{Source: consumer.Source}
	for i, h := range horizons {
		found.End = max(found.End, h.Through)
		switch feed := consumer.Feeds[i]; {
		case h.Expired == 0:
		case feed == consumer.Source:
			found.Expired = h.Expired
		case found.ExpiredByFeed == nil:
			found.ExpiredByFeed = map[uuid.UUID]order.Stamp{feed: h.Expired}
		default:
			found.ExpiredByFeed[feed] = h.Expired
		}
	}
	return found, nil
}
