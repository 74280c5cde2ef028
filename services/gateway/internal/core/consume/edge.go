package consume

import (
	"context"
	"iter"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Catalog is what a Service needs of a mirror.Mirror.
type Catalog interface {
	State() catalog.State
	Changed() <-chan struct{}
	Feed(ctx context.Context, name string) (catalog.Feed, error)
}

// Router is what a Service needs of a feeds.Router: the records of Feeds, and the progress of their consumers.
type Router interface {
	Horizon(ctx context.Context, feed uuid.UUID) (feeds.Horizon, error)
	Await(ctx context.Context, h feeds.Horizon) (feeds.Horizon, error)
	Read(ctx context.Context, h feeds.Horizon, q feeds.Query) iter.Seq2[batch.Stamped, error]
	Count(ctx context.Context, h feeds.Horizon, after order.Position) (uint64, error)
	BytesFrom(ctx context.Context, feed uuid.UUID, from order.Stamp) (uint64, error)

	Progress(ctx context.Context, call storagerpc.ProgressCall) (storagerpc.ProgressAnswer, error)
	AwaitProgress(ctx context.Context, resource uuid.UUID, version uint64)
	ProgressCopies(ctx context.Context, rng catalog.Range, resource uuid.UUID) []api.ProgressReplica
}

// Demand counts what is read of each Feed.
type Demand interface {
	ReadFeed(feed uuid.UUID, records, bytes int)
}
