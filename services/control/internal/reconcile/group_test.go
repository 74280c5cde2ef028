package reconcile

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

func TestAWipedVotersFormerSelfIsRemoved(t *testing.T) {
	f := newFixture(t)
	f.startVoters(membership.Report{ID: "a/1"}, membership.Report{ID: "b/1"})
	require.False(t, f.repairGroup(t.Context()), "a silent voter keeps its place")
	f.startVoters(membership.Report{ID: "c/2"})
	require.True(t, f.repairGroup(t.Context()))
	require.Equal(t, []string{"remove c/1"}, f.raft.calls)
}

func TestAVoterIsRemovedOnlyIfThreeAreLeft(t *testing.T) {
	f := newFixture(t)
	_, err := f.removeVoter(t.Context(), "c")
	require.ErrorIs(t, err, api.NotAllowed)
	f.raft.servers = append(f.raft.servers, membership.Server{ID: "d/1", Votes: true})
	_, err = f.removeVoter(t.Context(), "c")
	require.NoError(t, err)
	require.Equal(t, []string{"remove c/1"}, f.raft.calls)
}

func TestALeaderWithAFullDiskStepsDownOnlyIfTheOthersHaveSpace(t *testing.T) {
	f := newShop(t)
	f.Space = func() (free, total uint64, err error) { return 0, 1 << 30, nil }
	f.startVoters(membership.Report{ID: "b/1"})
	f.stepDownIfDiskFull()
	require.Empty(t, f.raft.calls)

	_, err := f.try("CREATE DOMAIN more")
	require.ErrorIs(t, err, api.DiskFull)
	drop := f.statement("DROP FEED shop.orders")
	drop.Denied = api.Errorf(api.Unauthorized, "no rights")
	_, err = f.execute(t.Context(), drop)
	require.ErrorIs(t, err, api.DiskFull, "a caller without rights must not use up the reserve")
	f.must("DROP FEED shop.orders")

	f.startVoters(membership.Report{ID: "c/1"})
	f.stepDownIfDiskFull()
	require.Len(t, f.raft.calls, 1)
	require.Contains(t, []string{"transfer to b/1", "transfer to c/1"}, f.raft.calls[0])
}
