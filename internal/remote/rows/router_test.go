package rows

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/remotetest"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// fixture is a Router and a store with copies on the nodes a, b and c, whose addresses are their names.
type fixture struct {
	*Router
	network *remotetest.Network
	store   catalog.Rowset
	// refusals has the error that a node answers with, if any.
	refusals map[string]error
}

func newFixture() *fixture {
	holders := []string{"a", "b", "c"}
	var state catalog.State
	for _, name := range holders {
		registration := catalog.IndexRegistration{Name: name, Addr: name}
		state = catalog.ApplyIndexReport(state, catalog.IndexReport{Register: &registration})
	}
	f := &fixture{network: &remotetest.Network{}, refusals: map[string]error{}}
	f.Router = NewRouter(f.network, func() catalog.State { return state })
	f.store = catalog.Rowset{
		Meta:    catalog.Meta{ID: uuid.New(), Name: "shop.stock"},
		Holders: holders,
		Active:  catalog.Build{Number: 1},
	}
	indexrpc.RowsRead.Serve(f.network, func(ctx context.Context, _ indexrpc.RowQuery) (indexrpc.Rows, error) {
		node := remotetest.Addr(ctx)
		return indexrpc.Rows{Progress: indexrpc.Progress{Node: node}}, f.refusals[node]
	})
	indexrpc.RowsMutate.Serve(f.network, func(ctx context.Context, _ indexrpc.Mutation) (indexrpc.Mutated, error) {
		return indexrpc.Mutated{Sequence: 7}, f.refusals[remotetest.Addr(ctx)]
	})
	return f
}

func (f *fixture) refuse(code api.Code, nodes ...string) {
	for _, node := range nodes {
		f.refusals[node] = api.Errorf(code, "%s says %s", node, code)
	}
}

// servedBy reads the store, and names the node that answered.
func (f *fixture) servedBy(t *testing.T, store catalog.Rowset) string {
	t.Helper()
	answer, err := f.Read(t.Context(), store, indexrpc.RowQuery{})
	require.NoError(t, err)
	return answer.Progress.Node
}

func TestACallPassesToTheNextCopyAtOnceAndStaysThere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture()
		f.network.Set(remotetest.Down, "a")
		f.refuse(api.Overloaded, "b")
		began := time.Now()
		require.Equal(t, "c", f.servedBy(t, f.store))
		require.Zero(t, time.Since(began))
		require.Equal(t, []string{"a", "b", "c"}, f.network.TakeCalled())

		require.Equal(t, "c", f.servedBy(t, f.store))
		require.Equal(t, []string{"c"}, f.network.TakeCalled())
	})
}

func TestASilentNodeIsAvoidedForEveryStoreButOnlyForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture()
		other := f.store
		other.ID = uuid.New()
		f.network.Set(remotetest.Down, "a")
		f.refuse(api.Overloaded, "b")
		require.Equal(t, "c", f.servedBy(t, f.store))

		f.network.Set(remotetest.None, "a")
		clear(f.refusals)
		require.Equal(t, "b", f.servedBy(t, other), "b failed only for the first store")
		time.Sleep(avoidSilentFor)
		require.Equal(t, "a", f.servedBy(t, other))
	})
}

func TestACopyThatIsStuckAnswersOnlyOnce(t *testing.T) {
	f := newFixture()
	indexrpc.RowsRead.Serve(f.network, func(ctx context.Context, _ indexrpc.RowQuery) (indexrpc.Rows, error) {
		progress := indexrpc.Progress{Node: remotetest.Addr(ctx), Behind: true}
		if progress.Node == "a" {
			progress.Problem = api.Errorf(api.DiskFull, "full")
		}
		return indexrpc.Rows{Progress: progress}, nil
	})
	for _, want := range []string{"a", "b", "b"} {
		require.Equal(t, want, f.servedBy(t, f.store))
	}
}

func TestSomeFailuresEndACallEarly(t *testing.T) {
	for code, want := range map[api.Code][]string{
		api.ConditionFailed: {"a"},
		api.IndexBehind:     {"a"},
		api.IndexNotReady:   {"a", "b", "c"},
		api.DiskFull:        {"a", "b", "c"},
	} {
		f := newFixture()
		f.refuse(code, "a", "b", "c")
		_, err := f.Read(t.Context(), f.store, indexrpc.RowQuery{})
		require.ErrorIs(t, err, code)
		require.Equal(t, want, f.network.TakeCalled(), code)
	}
}

func TestOnlyAWriteThatMayHaveArrivedIsInDoubt(t *testing.T) {
	const lost, down = remotetest.LosesAnswers, remotetest.Down
	for name, test := range map[string]struct {
		// first is what becomes of calls to a, and others is what b and c answer.
		first       remotetest.Fault
		others      api.Code
		code        api.Code
		write, read api.Outcome
	}{
		"it never arrived":        {down, api.Overloaded, api.StoreUnavailable, api.TryAgain, api.TryAgain},
		"an answer was lost":      {lost, api.Overloaded, api.StoreAmbiguous, api.Unknown, api.TryAgain},
		"a copy does not know":    {down, api.AmbiguousCommit, api.StoreAmbiguous, api.Unknown, api.TryAgain},
		"doubt, then a refusal":   {lost, api.ConditionFailed, api.ConditionFailed, api.Refused, api.Refused},
		"doubt, then a drop":      {lost, api.NotFound, api.NotFound, api.Unknown, api.Refused},
		"a drop, with none first": {down, api.NotFound, api.NotFound, api.Refused, api.Refused},
	} {
		synctest.Test(t, func(t *testing.T) {
			fresh := func() *fixture {
				f := newFixture()
				f.network.Set(test.first, "a")
				f.refuse(test.others, "b", "c")
				return f
			}
			f := fresh()
			_, err := f.Mutate(t.Context(), f.store, mutation.Mutation{})
			require.ErrorIs(t, err, test.code, name)
			require.ErrorIs(t, err, test.write, name)
			_, err = fresh().Read(t.Context(), f.store, indexrpc.RowQuery{})
			require.ErrorIs(t, err, test.read, name)
		})
	}
}

func TestACallThatGivesUpReportsANodesAnswerAndNotSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture()
		f.refuse(api.Damaged, "a")
		f.network.Set(remotetest.Down, "b", "c")
		began := time.Now()
		_, err := f.Read(t.Context(), f.store, indexrpc.RowQuery{})
		require.ErrorIs(t, err, api.Damaged)
		require.ErrorContains(t, err, "shop.stock is unavailable: a says storage.damaged")
		require.WithinRange(t, time.Now(), began.Add(searchTimeout), began.Add(searchTimeout+roundPause))
	})
}

func TestAStoreWithoutHoldersIsUnavailable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture()
		f.store.Holders = nil
		_, err := f.Mutate(t.Context(), f.store, mutation.Mutation{})
		require.ErrorIs(t, err, api.TryAgain)
		require.ErrorContains(t, err, "no index node has registered")
	})
}

func TestCopiesAreLevelOnlyOnceAllHaveSyncedTheSamePosition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture()
		reports := map[string]indexrpc.CopyReport{}
		indexrpc.RowsReport.Serve(f.network, func(ctx context.Context, _ []uuid.UUID) ([]indexrpc.CopyReport, error) {
			return []indexrpc.CopyReport{reports[remotetest.Addr(ctx)]}, nil
		})
		level := indexrpc.CopyReport{Built: true, Synced: order.EndOf(9)}
		reports["a"], reports["b"] = level, level
		for _, lagging := range []indexrpc.CopyReport{
			{Built: true, Synced: order.EndOf(8)},
			{Built: true, Synced: level.Synced, Unsynced: true},
			{Synced: level.Synced},
		} {
			reports["c"] = lagging
			require.ErrorIs(t, f.Level(t.Context(), f.store), api.StoreUnavailable, "%+v", lagging)
		}
		reports["c"] = level
		require.NoError(t, f.Level(t.Context(), f.store))
		f.network.Set(remotetest.Down, "c")
		require.ErrorIs(t, f.Level(t.Context(), f.store), api.StoreUnavailable)
	})
}

func TestEachCopyHasAStatusEvenIfItsNodeGivesNone(t *testing.T) {
	f := newFixture()
	ready := api.CopyStatus{Node: "a", Generation: 1, Ready: true}
	indexrpc.RowsReport.Serve(f.network, func(ctx context.Context, _ []uuid.UUID) ([]indexrpc.CopyReport, error) {
		if remotetest.Addr(ctx) != "a" {
			return nil, nil
		}
		return []indexrpc.CopyReport{{Status: ready}}, nil
	})
	f.network.Set(remotetest.Down, "c")
	require.Equal(t, []api.CopyStatus{
		ready,
		{Node: "b", Generation: 1, Behind: true, Problem: "the node has no such copy yet"},
		{Node: "c", Generation: 1, Behind: true, Problem: "no answer from c: connection refused"},
	}, f.Copies(t.Context(), f.store))
}
