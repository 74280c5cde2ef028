package core

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admin"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/observe"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/query"
	"github.com/whitewater-go/whitewater/services/storage/progresstest"
)

const plantedStream = "/planted"

var (
	plantedKey  = []byte("k")
	plantedMark = regexp.MustCompile(`planted-\d+-`)
)

// plantedGateway is a real Core, catalog and progress. Storage, the index nodes and the pipes workers are in memory,
// and check no caller's rights. A Feed or a Rowset has one record or row, which holds all the marks that it was given.
type plantedGateway struct {
	*testGateway
	// plantedAt is the Feed in which each mark began, and held the marks that each Feed, Rowset and Pipe has had.
	plantedAt map[string]uuid.UUID
	held      map[uuid.UUID][]string
}

func newPlantedGateway(t *testing.T) *plantedGateway {
	g := &plantedGateway{newTestGateway(t), map[string]uuid.UUID{}, map[uuid.UUID][]string{}}
	g.change(`DROP WRITER till; DROP READER audit; DROP SUBSCRIPTION shop.billing; DROP STATESTORE shop.stock;
		DROP FEED shop.orders; CREATE DOMAIN a; CREATE DOMAIN b; CREATE DOMAIN prototype`)
	g.budget = memory.NewBudget("the gateway", "requests", 1<<30)
	g.consume.Router = plantedFeeds{gateway: g, progress: progresstest.NewOwner()}
	g.consume.Demand = noDemand{}
	g.query.Router = plantedRows{gateway: g}
	g.query.Demand = observe.NewMeter[api.IndexTelemetry]("indexes", func() catalog.Table[catalog.Rowset] {
		return g.control.State().Indexes
	})
	g.admin.Peers, g.admin.Consume, g.admin.Query = plantedPeers{auditOnly{}, g}, g.consume, g.query
	g.prototype.Catalog = g.control
	return g
}

// apply runs one statement as control would.
func (g *plantedGateway) apply(caller catalog.Caller, statement string) error {
	commands, err := wcl.Parse(statement)
	require.NoError(g.t, err, statement)
	before := g.control.State()
	_, err = g.control.Apply(caller, commands[0])
	g.holds.Review(before, g.control.State())
	return err
}

// plant puts a new mark into every Feed.
func (g *plantedGateway) plant() {
	for feed := range g.control.State().Feeds.All() {
		mark := fmt.Sprintf("planted-%d-", len(g.plantedAt))
		g.plantedAt[mark] = feed.ID
		g.held[feed.ID] = append(g.held[feed.ID], mark)
	}
}

func plantedIn(answer []byte) []string {
	return slices.Compact(slices.Sorted(slices.Values(plantedMark.FindAllString(string(answer), -1))))
}

func (g *plantedGateway) payload(id uuid.UUID) []byte { return []byte(strings.Join(g.held[id], " ")) }

// flow is the work of one Pipe, store or Index.
type flow struct {
	owner    uuid.UUID
	from, to []uuid.UUID
	stopped  error
}

func (g *plantedGateway) flows() (flows []flow) {
	state, now := g.control.State(), time.Now().UnixNano()
	for rowset := range state.RowsetsSince(0) {
		if !rowset.Dropped && !rowset.Manual && state.Feeds.Has(rowset.Feed) {
			from, to := []uuid.UUID{rowset.Feed}, []uuid.UUID{rowset.ID}
			flows = append(flows, flow{rowset.Owner, from, to, state.RowsetStopped(rowset, now)})
		}
	}
	for pipe := range state.Pipes.All() {
		f := flow{owner: pipe.Owner, stopped: state.PipeStopped(pipe, now)}
		f.to = []uuid.UUID{pipe.ID, pipe.Output, pipe.Quarantine}
		for _, input := range state.InputsOf(pipe) {
			f.from = append(f.from, input.ID)
		}
		if pipe.Operation.Kind == api.OperationEnrich {
			f.from = append(f.from, pipe.Store)
		} else {
			f.to = append(f.to, pipe.Store)
		}
		f.to = slices.DeleteFunc(f.to, func(id uuid.UUID) bool { return id == uuid.Nil })
		flows = append(flows, f)
	}
	return flows
}

// copyRecords runs every flow that the catalog has not stopped, until none has more to do.
func (g *plantedGateway) copyRecords(mustHaveStopped func(owner, source uuid.UUID) bool) {
	for more := true; more; {
		more = false
		for _, f := range g.flows() {
			if f.stopped != nil {
				continue
			}
			for _, from := range f.from {
				require.False(g.t, mustHaveStopped(f.owner, from), "a copy goes on without its owner's right")
				more = g.pass(from, f.to) || more
			}
		}
	}
}

func (g *plantedGateway) pass(from uuid.UUID, to []uuid.UUID) (passed bool) {
	for _, id := range to {
		for _, mark := range g.held[from] {
			if !slices.Contains(g.held[id], mark) {
				g.held[id] = append(g.held[id], mark)
				passed = true
			}
		}
	}
	return passed
}

type plantedFeeds struct {
	consume.Router
	gateway  *plantedGateway
	progress *progresstest.Owner
}

const plantedStamp order.Stamp = 1000

func (plantedFeeds) Horizon(_ context.Context, feed uuid.UUID) (feeds.Horizon, error) {
	return feeds.SingleRangeHorizon(feed, storagerpc.Head{Index: 1, Last: plantedStamp}), nil
}

func (g *plantedGateway) record(feed uuid.UUID) batch.Stamped {
	var b batch.Builder
	b.Add(batch.Record{Content: api.Content{Key: plantedKey, Payload: g.payload(feed)}}, 0)
	return batch.Stamped{First: plantedStamp, Batch: b.Finish()}
}

func (plantedFeeds) Stretch(_ context.Context, _ feeds.Horizon, q feeds.Query, _ int) (storagerpc.Stretch, error) {
	if q.Tail {
		return storagerpc.Stretch{}, nil
	}
	return storagerpc.Stretch{Edge: q.Until}, nil
}

func (f plantedFeeds) Read(_ context.Context, h feeds.Horizon, q feeds.Query) iter.Seq2[batch.Stamped, error] {
	return func(yield func(batch.Stamped, error) bool) {
		record := f.gateway.record(h.Feed())
		at := record.End()
		if q.Outline {
			record = record.Outline()
		}
		inWindows := q.Windows.Len() == 0 || q.Windows.Has(at.Window)
		if at.After(q.After) && at.Stamp <= cmp.Or(q.Until, h.Through) && inWindows {
			yield(record, nil)
		}
	}
}

func (plantedFeeds) Count(context.Context, feeds.Horizon, order.Position) (uint64, error) {
	return 0, nil
}

func (f plantedFeeds) Progress(ctx context.Context, call storagerpc.ProgressCall) (storagerpc.ProgressAnswer, error) {
	return f.progress.Progress(ctx, call)
}

func (f plantedFeeds) AwaitProgress(ctx context.Context, resource uuid.UUID, version uint64) {
	f.progress.AwaitProgress(ctx, resource, version)
}

type plantedRows struct {
	query.Router
	gateway *plantedGateway
}

func (r plantedRows) Read(_ context.Context, row catalog.Rowset, _ indexrpc.RowQuery) (indexrpc.Rows, error) {
	found := indexrpc.Row{Key: plantedKey, Payload: r.gateway.payload(row.ID)}
	return indexrpc.Rows{Found: []*indexrpc.Row{&found}, Pages: []indexrpc.RowPage{{Rows: []indexrpc.Row{found}}}}, nil
}

func (r plantedRows) Changes(_ context.Context, row catalog.Rowset, _ api.ReadChanges) (api.ChangePage, error) {
	return api.ChangePage{Changes: []api.Change{{Payload: r.gateway.payload(row.ID)}}}, nil
}

func (r plantedRows) Collisions(
	_ context.Context, row catalog.Rowset, _ indexrpc.CollisionQuery,
) (indexrpc.CollisionPage, error) {
	return indexrpc.CollisionPage{Collisions: []api.Collision{{Key: r.gateway.payload(row.ID)}}}, nil
}

func (r plantedRows) Copies(_ context.Context, row catalog.Rowset) []api.CopyStatus {
	return []api.CopyStatus{{Problem: string(r.gateway.payload(row.ID))}}
}

type plantedPeers struct {
	admin.Peers
	gateway *plantedGateway
}

// PipeReports quotes what each Pipe is reading now, as its reason for skipping a record might.
func (p plantedPeers) PipeReports(
	_ context.Context, _ string, q pipesrpc.PipeQuery,
) (map[uuid.UUID]pipesrpc.PipeReport, error) {
	reports := map[uuid.UUID]pipesrpc.PipeReport{}
	for _, id := range q.Pipes {
		counts := api.PipeCounts{LastSkip: string(p.gateway.payload(id))}
		reports[id] = pipesrpc.PipeReport{PipeProgress: api.PipeProgress{Counts: &counts}}
	}
	return reports, nil
}
