package reconcile

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAStorageNodeTakesANameOnlyOnceItsHolderHasStopped(t *testing.T) {
	f := newShop(t)
	twin := catalog.Registration{Store: uuid.New(), Name: "s1", Addr: "elsewhere"}
	_, err := f.register(t.Context(), twin)
	require.ErrorContains(t, err, "another storage node named s1 is running at s1")

	f.stop("s1")
	_, err = f.register(t.Context(), twin)
	require.NoError(t, err)
	require.True(t, f.raft.Catalog().Knows(twin))
}

func TestARunningIndexNodeIsNeitherReplacedNorLost(t *testing.T) {
	f := newFixture(t)
	report := func(r catalog.IndexReport) error {
		_, err := f.applyIndexReport(t.Context(), r)
		return err
	}
	for _, name := range []string{"i1", "i2", "i3", "i4"} {
		member := newMember(controlrpc.Index, name)
		member.URL = name
		f.start(member)
		require.NoError(t, report(catalog.IndexReport{Register: &catalog.IndexRegistration{Name: name, Addr: name}}))
	}
	entries := f.raft.index
	twin := catalog.IndexReport{Register: &catalog.IndexRegistration{Name: "i1", Addr: "elsewhere"}}
	require.ErrorIs(t, report(twin), api.NotAllowed)
	require.NoError(t, report(catalog.IndexReport{Lost: "i1"}))
	require.NoError(t, report(catalog.IndexReport{Register: &catalog.IndexRegistration{Name: "i2", Addr: "i2"}}))
	require.Equal(t, entries, f.raft.index, "none of these is worth an entry")

	f.stop("i1")
	require.NoError(t, report(catalog.IndexReport{Lost: "i1"}))
	require.Equal(t, 3, f.raft.Catalog().IndexNodes.Len())
}

func TestAPipeMovesOnlyWhenItsWorkerHasGone(t *testing.T) {
	f := newShop(t)
	f.start(newMember(controlrpc.Pipes, "w1"))
	f.must("CREATE FEED shop.copies", "CREATE PIPE shop.copy FROM FEED shop.orders TO FEED shop.copies")
	requireLease := func(worker string, epoch uint64) {
		t.Helper()
		f.moveLeases(t.Context())
		pipe, _ := f.raft.Catalog().Pipes.Named("shop.copy")
		require.Equal(t, worker, pipe.Worker)
		require.Equal(t, epoch, pipe.Epoch)
	}
	f.start(newMember(controlrpc.Pipes, "w2"))
	requireLease("w1", 1)
	f.stop("w1")
	requireLease("w2", 2)
	f.stop("w2")
	requireLease("w2", 2)
}

func TestNoMirrorGetsACatalogBeforeTheRiverbedIsFounded(t *testing.T) {
	f := newFixture(t)
	f.raft.machine.Catalog.Riverbed = uuid.Nil
	_, err := f.refuseSync(t.Context(), controlrpc.SyncRequest{Member: newMember(controlrpc.Storage, "s1")})
	require.ErrorContains(t, err, "once 2 storage nodes are running")
	_, err = f.refuseSync(t.Context(), controlrpc.SyncRequest{Member: newMember(controlrpc.Storage, "s2")})
	require.ErrorContains(t, err, "being founded")

	require.True(t, f.bootstrapCatalog(t.Context()))
	require.NotEqual(t, uuid.Nil, f.raft.Catalog().Riverbed)
}
