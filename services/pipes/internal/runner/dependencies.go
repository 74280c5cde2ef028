package runner

import (
	"context"
	"iter"
	"log/slog"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/schema"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Dependencies is what the Runners of one worker share.
type Dependencies struct {
	Catalog Catalog
	Feeds   Feeds
	Rows    Rows
	Control Control
	Quotas  *quota.Limiter
	Schemas *schema.Checker
	// Pages is the memory for the records that Pipes have read, and Decoding for what they build to judge them or
	// look up. These are apart because a Pipe cannot give its page back while it waits for the second.
	Pages, Decoding *memory.Budget
	Log             *slog.Logger
	Tracer          tracing.Tracer
}

// Catalog is what a worker needs of its copy of the catalog.
type Catalog interface {
	State() catalog.State
	Changed() <-chan struct{}
	Loaded() bool
}

// Feeds is what a Runner needs of a feeds.Router.
type Feeds interface {
	Horizon(ctx context.Context, feed uuid.UUID) (feeds.Horizon, error)
	HorizonAt(ctx context.Context, feed uuid.UUID, at order.Stamp) (feeds.Horizon, error)
	Await(ctx context.Context, h feeds.Horizon) (feeds.Horizon, error)
	Read(ctx context.Context, h feeds.Horizon, q feeds.Query) iter.Seq2[batch.Stamped, error]

	ClaimProducer(ctx context.Context, feed, producer uuid.UUID, epoch order.Epoch) (order.Offset, error)
	ClaimSession(ctx context.Context, feed, producer uuid.UUID, lease uint64) (order.Epoch, error)
	Append(ctx context.Context, feed uuid.UUID, a storagerpc.Append) ([]stream.Receipt, error)
	TrimJournal(ctx context.Context, journal uuid.UUID, through order.Stamp) error

	Progress(ctx context.Context, call storagerpc.ProgressCall) (storagerpc.ProgressAnswer, error)
	AwaitProgress(ctx context.Context, resource uuid.UUID, version uint64)
}

// Rows is what a Runner needs of a rows.Router.
type Rows interface {
	Read(ctx context.Context, row catalog.Rowset, q indexrpc.RowQuery) (indexrpc.Rows, error)
	Changes(ctx context.Context, row catalog.Rowset, request api.ReadChanges) (api.ChangePage, error)
	Mutate(ctx context.Context, row catalog.Rowset, m mutation.Mutation) (indexrpc.Mutated, error)
}

// Control changes the catalog.
type Control interface {
	Execute(ctx context.Context, command api.Command) error
}
