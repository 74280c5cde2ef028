package reconcile

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog/scaling"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

// takeInventory returns why the Riverbed is degraded, and the nodes that are safe to remove.
func (f fixture) takeInventory() (degraded string, removable []string) {
	f.t.Helper()
	inventory, err := f.placer().inventory(f.t.Context(), rpc.Nothing{})
	require.NoError(f.t, err)
	for _, instance := range inventory.Instances {
		if instance.SafeToRemove {
			removable = append(removable, instance.Node)
		}
	}
	return inventory.Degraded, removable
}

func TestAnyFaultMakesTheRiverbedDegraded(t *testing.T) {
	f := newShop(t)
	requireDegraded := func(want string) {
		t.Helper()
		degraded, removable := f.takeInventory()
		require.Contains(t, degraded, want)
		require.Equal(t, want == "", degraded == "")
		require.Empty(t, removable)
	}
	f.startVoters(membership.Report{ID: "a/1"}, membership.Report{ID: "b/1"})
	requireDegraded("control voter c is silent")
	f.startVoters(membership.Report{ID: "c/1"})
	requireDegraded("")
	f.nodes.holding.RangesBehind = 1
	requireDegraded("has replicas that are catching up")
	f.nodes.holding.RangesBehind = 0
	f.stop("s2")
	requireDegraded("storage node s2 does not answer")
}

func TestARunningNodeIsSafeToRemoveOnlyIfItSaysThatItIsEmpty(t *testing.T) {
	f := newShop(t)
	f.startStorage("s4")
	_, removable := f.takeInventory()
	require.Equal(t, []string{"s4"}, removable)

	f.nodes.holding.StreamCount = 1
	_, removable = f.takeInventory()
	require.Empty(t, removable, "it has replicas that the catalog does not know of")

	f.nodes.holding.StreamCount = 0
	f.nodes.err = errStorageDown
	_, removable = f.takeInventory()
	require.Empty(t, removable)
}

func TestProgressIsSavedOnlyOverWhatItsSenderHasSeen(t *testing.T) {
	f := newFixture(t)
	save := func(was, now int) error {
		_, err := f.saveProgress(t.Context(), controlrpc.ProgressUpdate{
			Service: controlrpc.Storage,
			Was:     scaling.Progress{Counters: scaling.Counters{High: was}},
			Now:     scaling.Progress{Counters: scaling.Counters{High: now}},
		})
		return err
	}
	require.NoError(t, save(0, 1))
	require.NoError(t, save(0, 1), "a retry")
	require.ErrorIs(t, save(0, 2), api.RequestConflict)
	f.raft.deposed = true
	require.ErrorIs(t, save(1, 2), errDeposed)
	require.Equal(t, 1, f.raft.Scaling().Services["storage"].Counters.High)
}
