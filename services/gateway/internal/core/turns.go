package core

import (
	"context"
	"iter"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admin"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/fair"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/query"
)

// inTurn has the calls that an operation makes to other services take turns with those of other keys, and
// take their memory from the Request.
func (r *Request) inTurn(ctx context.Context) context.Context {
	return fair.WithKey(memory.With(ctx, r.lease), r.principal.Key())
}

// fairFeeds takes a turn for each call that has storage work. One that only waits, as a long poll does, takes none.
type fairFeeds struct {
	consume.Router
	turns *fair.Turns
}

func (f fairFeeds) Horizon(ctx context.Context, feed uuid.UUID) (feeds.Horizon, error) {
	turn := f.turns.Take(ctx, 0)
	defer turn.End()
	return f.Router.Horizon(ctx, feed)
}

func (f fairFeeds) Progress(ctx context.Context, call storagerpc.ProgressCall) (storagerpc.ProgressAnswer, error) {
	turn := f.turns.Take(ctx, 0)
	defer turn.End()
	return f.Router.Progress(ctx, call)
}

func (f fairFeeds) Stretch(
	ctx context.Context, h feeds.Horizon, q feeds.Query, bytes int,
) (storagerpc.Stretch, error) {
	turn := f.turns.Take(ctx, 0)
	defer turn.End()
	return f.Router.Stretch(ctx, h, q, bytes)
}

// Read takes a turn for each batch, and holds none while its caller deals with that.
func (f fairFeeds) Read(ctx context.Context, h feeds.Horizon, q feeds.Query) iter.Seq2[batch.Stamped, error] {
	return func(yield func(batch.Stamped, error) bool) {
		turn := f.turns.Take(ctx, 0)
		defer func() { turn.End() }()
		for records, err := range f.Router.Read(ctx, h, q) {
			turn.End()
			if !yield(records, err) {
				return
			}
			turn = f.turns.Take(ctx, 0)
		}
	}
}

// fairRows is fairFeeds for the index service.
type fairRows struct {
	query.Router
	turns *fair.Turns
}

func (f fairRows) Read(ctx context.Context, row catalog.Rowset, q indexrpc.RowQuery) (indexrpc.Rows, error) {
	turn := f.turns.Take(ctx, 0)
	defer turn.End()
	return f.Router.Read(ctx, row, q)
}

func (f fairRows) Mutate(ctx context.Context, row catalog.Rowset, m mutation.Mutation) (indexrpc.Mutated, error) {
	turn := f.turns.Take(ctx, quota.MutationBytes(m))
	defer turn.End()
	return f.Router.Mutate(ctx, row, m)
}

// fairPeers is fairFeeds for control.
type fairPeers struct {
	admin.Peers
	turns *fair.Turns
}

func (f fairPeers) Execute(ctx context.Context, statement controlrpc.Statement) (controlrpc.Executed, error) {
	turn := f.turns.Take(ctx, 0)
	defer turn.End()
	return f.Peers.Execute(ctx, statement)
}
