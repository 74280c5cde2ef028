package admin

import (
	"context"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/auth"
)

// riverbed is all that lies behind a Service, and notes what is asked of it.
type riverbed struct {
	Peers
	Consumers
	*testing.T
	catalog *catalogtest.Catalog
	// reports are the worker's next ones, and undelivered is any Subscription's backlog.
	reports     []pipesrpc.PipeReport
	undelivered uint64
	events      []string
}

func newRiverbed(t *testing.T, script string) *riverbed {
	return &riverbed{T: t, catalog: catalogtest.New(t, script)}
}

func (r *riverbed) run(script string) error {
	commands, err := wcl.Parse(script)
	require.NoError(r, err)
	_, err = Service{Peers: r, Consume: r, Catalog: r.catalog}.Run(r.Context(), auth.System(), uuid.New(), commands)
	return err
}

func (r *riverbed) Execute(_ context.Context, s controlrpc.Statement) (controlrpc.Executed, error) {
	r.events = append(r.events, s.Command.Tag())
	effect, err := r.catalog.Apply(s.Caller, s.Command.Command)
	return controlrpc.Executed{Result: effect.Result}, err
}

func (*riverbed) Record(context.Context, catalog.Attempt) error { return nil }

func (*riverbed) Reshape(context.Context, controlrpc.ReshapeRequest) (controlrpc.ReshapeProgress, error) {
	return controlrpc.ReshapeProgress{}, bus.ControlSilent(api.TryAgain)
}

func (r *riverbed) PipeReports(
	_ context.Context, _ string, q pipesrpc.PipeQuery,
) (map[uuid.UUID]pipesrpc.PipeReport, error) {
	r.events = append(r.events, "report")
	report := r.reports[0]
	r.reports = r.reports[1:]
	return map[uuid.UUID]pipesrpc.PipeReport{q.Pipes[0]: report}, nil
}

func (r *riverbed) Detach(context.Context, catalog.Pipe) error {
	r.events = append(r.events, "detach")
	return nil
}

func (r *riverbed) Undelivered(context.Context, catalog.State, catalog.Subscription, uuid.UUID) (uint64, error) {
	return r.undelivered, nil
}

func TestAPipeIsDroppedOnceItsSubscriptionKnowsWhatItWrote(t *testing.T) {
	r := newRiverbed(t, `CREATE DOMAIN shop; CREATE FEED shop.in; CREATE FEED shop.out;
		CREATE SUBSCRIPTION shop.work FROM shop.in;
		CREATE PIPE shop.copy FROM SUBSCRIPTION shop.work TO FEED shop.out`)
	r.reports = []pipesrpc.PipeReport{{Pending: 3}, {Unsettled: true}, {}}
	require.NoError(t, r.run("DROP PIPE shop.copy"))
	require.Equal(t, []string{"report", "report", "report", "drop", "detach"}, r.events)
}

func TestAFeedIsNotDroppedFromUnderTheDomainThatItLeft(t *testing.T) {
	r := newRiverbed(t, `CREATE DOMAIN shop; CREATE DOMAIN attic; CREATE FEED shop.old;
		CREATE SUBSCRIPTION shop.all FROM DOMAIN shop; RENAME FEED shop.old TO attic.old`)
	require.ErrorIs(t, r.run("DROP FEED attic.old"), api.TryAgain)

	r.catalog = catalogtest.From(t, catalog.SetCutoff(r.catalog.State(), r.catalog.State().PendingCutoffs()[0]))
	r.undelivered = 7
	require.ErrorContains(t, r.run("DROP FEED attic.old"), "shop.all has yet to deliver 7 records")
	r.undelivered = 0
	require.NoError(t, r.run("DROP FEED attic.old"))
}

func TestASplitThatHasBegunDoesNotSayTryAgain(t *testing.T) {
	r := newRiverbed(t, "CREATE DOMAIN shop; CREATE FEED shop.orders")
	require.ErrorIs(t, r.run("SPLIT FEED shop.orders"), api.Unknown)
}

func TestAScriptSaysWhichStatementsWereApplied(t *testing.T) {
	r := newRiverbed(t, "CREATE DOMAIN shop")
	err := r.run("CREATE FEED shop.a; CREATE FEED shop.a; CREATE FEED shop.b")
	require.ErrorContains(t, err, "statement 2 of 3 failed (statement 1 was applied)")
	require.Len(t, r.events, 2)
}
