package membership

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
)

func TestAVoterThatHasHeldDataFoundsNothing(t *testing.T) {
	listed := []string{"a", "b", "c"}
	reports := []Report{{ID: "a/1", Listed: listed}, {ID: "b/1", Listed: listed}, {ID: "c/1", Listed: listed}}
	require.Empty(t, ExplainTotalLoss(reports, listed))

	reports[1].HeldData = true
	require.Nil(t, BootstrapVoters(reports, listed))
	require.Regexp(t, "data on b.*recover-control", ExplainTotalLoss(reports, listed))
	require.Empty(t, ExplainTotalLoss(reports[:2], listed), "the silent voter may hold the catalog")
}

func TestNoCatalogIsFoundedUntilStorageIsKnownToBeEmpty(t *testing.T) {
	storage := func(name string, used bool) controlrpc.LastHeartbeat {
		return controlrpc.LastHeartbeat{
			Member: controlrpc.Member{Service: controlrpc.Storage, Node: name, HoldsData: used},
		}
	}
	a := storage("a", false)
	b := storage("b", false)
	gateway := controlrpc.LastHeartbeat{Member: controlrpc.Member{Service: controlrpc.Gateway}}
	for _, present := range [][]controlrpc.LastHeartbeat{nil, {gateway, a}, {a, a}} {
		why, lost := BootstrapBlocker(present)
		require.Contains(t, why, "once 2 storage nodes are running")
		require.False(t, lost)
	}
	why, _ := BootstrapBlocker([]controlrpc.LastHeartbeat{a, b})
	require.Empty(t, why)
	why, lost := BootstrapBlocker([]controlrpc.LastHeartbeat{a, b, storage("c", true)})
	require.Contains(t, why, "storage has data on c")
	require.True(t, lost)
}

func TestAVoterRefillsOnlyIfTheOthersMakeAMajority(t *testing.T) {
	group := []Server{{"a/1", true}, {"b/1", true}, {"c/1", true}, {"d/1", false}}
	require.True(t, HasQuorumWithout(group, []Report{{ID: "a/1"}, {ID: "b/1"}, {ID: "c/1"}}, "a/1"))
	require.False(t, HasQuorumWithout(group, []Report{{ID: "a/1"}, {ID: "b/1"}, {ID: "c/2"}, {ID: "d/1"}}, "a/1"))
}
