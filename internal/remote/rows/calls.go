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
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func callFor(ctx context.Context, row catalog.Rowset) indexrpc.RowCall {
	return indexrpc.RowCall{Rowset: row.ID, Change: row.Change, Trace: tracing.Of(ctx)}
}

// Mutate returns once a manual store's journal has the mutation, and its outcome is
// known. Make its Ops with the row's Shape.
func (r *Router) Mutate(ctx context.Context, row catalog.Rowset, m mutation.Mutation) (indexrpc.Mutated, error) {
	m.Call = rand.Uint64()
	return ask(ctx, r, errand{row: row, writes: true}, indexrpc.RowsMutate, indexrpc.Mutation{Call: callFor(ctx, row), Encoded: m.Encode()})
}

// Read answers a query from one copy at one sequence. It fills in which Rowset the Call is for.
func (r *Router) Read(ctx context.Context, row catalog.Rowset, q indexrpc.RowQuery) (indexrpc.Rows, error) {
	q.Call.Rowset, q.Call.Change, q.Call.Trace = row.ID, row.Change, tracing.Of(ctx)
	rows, err := ask(ctx, r, errand{row: row, wait: q.Call.Wait}, indexrpc.RowsRead, q)
	if rows.Progress.Problem != nil && rows.Progress.Behind {
		r.shun(holding{rows.Progress.Node, row.ID})
	}
	return rows, err
}

// Changes reads a page of a store's changelog. The request must have a Limit.
func (r *Router) Changes(ctx context.Context, row catalog.Rowset, request api.ReadChanges) (api.ChangePage, error) {
	e := errand{row: row, wait: time.Duration(request.WaitMillis) * time.Millisecond}
	return ask(ctx, r, e, indexrpc.RowsChanges, indexrpc.ChangeQuery{Call: callFor(ctx, row), Request: request})
}

// Collisions lists the first of those in a span of keys.
func (r *Router) Collisions(ctx context.Context, row catalog.Rowset, span extract.Span, limit int) (indexrpc.CollisionPage, error) {
	call := callFor(ctx, row)
	call.Strict, call.Lenient, call.Wait = true, true, api.DefaultStrictMillis*time.Millisecond
	return ask(ctx, r, errand{row: row}, indexrpc.RowsCollisions, indexrpc.CollisionQuery{Call: call, Span: span, Limit: limit})
}

// CheckRebuild fails with api.SourceLost if rebuilding would lose rows to retention.
func (r *Router) CheckRebuild(ctx context.Context, row catalog.Rowset) error {
	_, err := ask(ctx, r, errand{row: row}, indexrpc.RowsCheckRebuild, callFor(ctx, row))
	return err
}

// levelPatience bounds one call of Level. The copies go on after it.
const levelPatience = 30 * time.Second

// Level returns once every holder has synced the same rows. It is for a store whose
// journal is lost, since copies that stopped at different records would never agree again.
func (r *Router) Level(ctx context.Context, row catalog.Rowset) error {
	ctx, cancel := context.WithTimeout(ctx, levelPatience)
	defer cancel()
	for id := row.CopyID(row.Active); ; {
		positions, whole := map[order.Position]bool{}, true
		for _, name := range row.Holders {
			reports, _ := indexrpc.RowsReport.Call(ctx, r.lines, r.addr(name), []uuid.UUID{id})
			if whole = whole && len(reports) == 1 && reports[0].Built && !reports[0].Unsynced; whole {
				positions[reports[0].Synced] = true
			}
		}
		if whole && len(positions) == 1 {
			return nil
		}
		for _, name := range row.Holders {
			_, _ = indexrpc.RowsLevel.Call(ctx, r.lines, r.addr(name), id) // one that does not answer shows in the next round
		}
		if !process.Sleep(ctx, 5*roundPause) {
			return api.Errorf(api.StoreUnavailable, "the copies of %s are not yet equal", row.Name).
				WithRemedy("start every index node that INSPECT STATESTORE lists, then send the same request again")
		}
	}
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
			asking.Go(func() {
				status := api.CopyStatus{Node: name, Generation: generation.Number, Behind: true, Problem: "the node has no such copy yet"}
				if reports, err := indexrpc.RowsReport.Call(ctx, r.lines, r.addr(name), []uuid.UUID{row.CopyID(generation)}); err != nil {
					status.Problem = err.Error()
				} else if len(reports) > 0 {
					status = reports[0].Status
				}
				statuses[g*len(row.Holders)+h] = status
			})
		}
	}
	asking.Wait()
	return statuses
}
