package rows

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func callFor(ctx context.Context, row catalog.Rowset) indexrpc.RowCall {
	return indexrpc.RowCall{Rowset: row.ID, Change: row.Change, For: memory.From(ctx).Owner(), Trace: tracing.Of(ctx)}
}

// Mutate returns once a manual store's journal has the mutation, and its outcome is
// known. Make its Ops with the row's Shape.
func (r *Router) Mutate(ctx context.Context, row catalog.Rowset, m mutation.Mutation) (indexrpc.Mutated, error) {
	m.Call = rand.Uint64()
	request := indexrpc.Mutation{Call: callFor(ctx, row), Encoded: m.Encode()}
	return ask(ctx, r, retryingCall{row: row, writes: true}, indexrpc.RowsMutate, request)
}

// Read answers a query from one copy at one sequence. It fills in which Rowset the Call is for.
func (r *Router) Read(ctx context.Context, row catalog.Rowset, q indexrpc.RowQuery) (indexrpc.Rows, error) {
	q.Call.Rowset = row.ID
	q.Call.Change = row.Change
	q.Call.Trace = tracing.Of(ctx)
	q.Call.For = memory.From(ctx).Owner()
	answer, err := withRoom(ctx, spareRoom, indexrpc.RowsSize, func(room int) (indexrpc.Rows, error) {
		return ask(ctx, r, retryingCall{row: row, wait: q.Call.Wait}, indexrpc.RowsRead, q.Within(room))
	})
	// A copy that is stuck still answers, but the next read should try another.
	if answer.Progress.Problem != nil && answer.Progress.Behind {
		r.markFailed(copyKey{answer.Progress.Node, row.ID})
	}
	return answer, err
}

// Changes reads a page of a store's changelog. The request must have a Limit.
//
// A long poll first takes what is there, with room for a full page. It waits with only the least room, so that those
// which are idle hold next to nothing.
func (r *Router) Changes(ctx context.Context, row catalog.Rowset, request api.ReadChanges) (api.ChangePage, error) {
	began := time.Now()
	atOnce := request
	atOnce.WaitMillis = 0
	page, err := r.changes(ctx, row, atOnce, spareRoom)
	request.WaitMillis -= time.Since(began).Milliseconds()
	if err != nil || len(page.Changes) > 0 || request.WaitMillis <= 0 {
		return page, err
	}
	request.After = page.NextCursor
	request.NewOnly = false
	return r.changes(ctx, row, request, 0)
}

func (r *Router) changes(
	ctx context.Context, row catalog.Rowset, request api.ReadChanges, spare int,
) (api.ChangePage, error) {
	query := indexrpc.ChangeQuery{Call: callFor(ctx, row), Request: request}
	wait := time.Duration(request.WaitMillis) * time.Millisecond
	return withRoom(ctx, spare, indexrpc.ChangesSize, func(room int) (api.ChangePage, error) {
		query.Call.Room = room
		return ask(ctx, r, retryingCall{row: row, wait: wait}, indexrpc.RowsChanges, query)
	})
}

// Collisions lists the first of those in a span of keys. It fills in the Call.
func (r *Router) Collisions(
	ctx context.Context, row catalog.Rowset, query indexrpc.CollisionQuery,
) (indexrpc.CollisionPage, error) {
	call := callFor(ctx, row)
	call.Strict = true
	call.Lenient = true
	call.Wait = api.DefaultStrictMillis * time.Millisecond
	query.Call = call
	return ask(ctx, r, retryingCall{row: row}, indexrpc.RowsCollisions, query)
}

// CheckRebuild fails with api.SourceLost if rebuilding would lose rows to retention.
func (r *Router) CheckRebuild(ctx context.Context, row catalog.Rowset) error {
	_, err := ask(ctx, r, retryingCall{row: row}, indexrpc.RowsCheckRebuild, callFor(ctx, row))
	return err
}

// levelTimeout bounds one call of Level. The copies go on after it.
const levelTimeout = 30 * time.Second

// Level returns once every holder has synced the same rows. It is for a store whose
// journal is lost, since copies that stopped at different records would never agree again.
func (r *Router) Level(ctx context.Context, row catalog.Rowset) error {
	ctx, cancel := context.WithTimeout(ctx, levelTimeout)
	defer cancel()
	id := row.CopyID(row.Active)
	for !r.areLevel(ctx, row.Holders, id) {
		for _, name := range row.Holders {
			// One that does not answer shows in the next round.
			_, _ = indexrpc.RowsCatchUp.Call(ctx, r.calls, r.addr(name), id)
		}
		if !process.Sleep(ctx, 5*roundPause) {
			return api.Errorf(api.StoreUnavailable, "the copies of %s are not yet equal", row.Name).
				WithRemedy("start every index node that INSPECT STATESTORE lists, then send the same request again")
		}
	}
	return nil
}

// areLevel reports whether every holder has built the copy, and synced all of it at the same position.
func (r *Router) areLevel(ctx context.Context, holders []string, id uuid.UUID) bool {
	positions := map[order.Position]bool{}
	for _, name := range holders {
		reports, _ := indexrpc.RowsReport.Call(ctx, r.calls, r.addr(name), []uuid.UUID{id})
		if len(reports) != 1 || !reports[0].Built || reports[0].Unsynced {
			return false
		}
		positions[reports[0].Synced] = true
	}
	return len(positions) == 1
}

// reportTimeout is how long Copies waits for a node.
const reportTimeout = time.Second

// Copies says how each holder's copy of each generation stands, or why that is not known.
func (r *Router) Copies(ctx context.Context, row catalog.Rowset) []api.CopyStatus {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	generations := row.Generations()
	statuses := make([]api.CopyStatus, len(generations)*len(row.Holders))
	var asking sync.WaitGroup
	for g, generation := range generations {
		for h, name := range slices.Sorted(slices.Values(row.Holders)) {
			asking.Go(func() { statuses[g*len(row.Holders)+h] = r.copyStatus(ctx, name, row, generation) })
		}
	}
	asking.Wait()
	return statuses
}

func (r *Router) copyStatus(ctx context.Context, node string, row catalog.Rowset, build catalog.Build) api.CopyStatus {
	reports, err := indexrpc.RowsReport.Call(ctx, r.calls, r.addr(node), []uuid.UUID{row.CopyID(build)})
	problem := "the node has no such copy yet"
	switch {
	case err != nil:
		problem = err.Error()
	case len(reports) > 0:
		return reports[0].Status
	}
	return api.CopyStatus{Node: node, Generation: build.Number, Behind: true, Problem: problem}
}
