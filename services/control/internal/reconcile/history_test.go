package reconcile

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
)

// newUpgraded has a History Policy that Release 1 set, and a change since the upgrade.
func newUpgraded(t *testing.T) fixture {
	f := newFixture(t)
	f.raft.leaderID = uuid.Nil
	f.must("CREATE DOMAIN shop", "SET HISTORY POLICY ON DOMAIN shop EXPIRE AFTER 1h")
	f.raft.leaderID = uuid.New()
	f.must("CREATE DOMAIN later")
	return f
}

func (f fixture) requireRenewed(before catalog.State, want bool) {
	f.t.Helper()
	now := f.raft.Catalog()
	require.Equal(f.t, want, now.Riverbed != before.Riverbed, "the Riverbed has a new id")
	require.Equal(f.t, want, command.HistoryPolicies(now) == "", "the History Policies are dropped")
}

func TestAMemberOfAnEarlierReleaseIsRefusedAndChangesNothing(t *testing.T) {
	f := newUpgraded(t)
	before := f.raft.Catalog()
	request := controlrpc.SyncRequest{Member: newMember(controlrpc.Gateway, "forgotten"), Has: before.Version}
	request.Member.Format = 1
	request.Has.Line = uuid.Nil

	_, err := f.sync(t.Context(), request)
	require.ErrorIs(t, err, api.NotAllowed)
	require.Contains(t, api.AsError(err).Cause, "gateway forgotten runs an earlier release")
	require.Contains(t, api.AsError(err).Remedy, "stop it")
	f.requireRenewed(before, false)

	_, err = f.refuseSync(t.Context(), request)
	require.ErrorIs(t, err, api.NotAllowed)
	require.Empty(t, f.present(), "it must get no pushes, ranges or Pipes")
}

func TestAMirrorThatNamesNoLineProvesNoLoss(t *testing.T) {
	f := newUpgraded(t)
	before := f.raft.Catalog()
	request := controlrpc.SyncRequest{Member: newMember(controlrpc.Gateway, "g"), Has: before.Version}
	request.Has.Line = uuid.Nil
	_, err := f.sync(t.Context(), request)
	require.NoError(t, err)
	f.requireRenewed(before, false)
}

func TestAMirrorThatHasSeenLostChangesRenewsTheCatalogOnce(t *testing.T) {
	f := newUpgraded(t)
	before := f.raft.Catalog()
	request := controlrpc.SyncRequest{Member: newMember(controlrpc.Gateway, "g"), Has: before.Version}
	_, err := f.sync(t.Context(), request)
	require.NoError(t, err)
	f.requireRenewed(before, false)

	request.Has.Change++
	delta, err := f.sync(t.Context(), request)
	require.NoError(t, err)
	f.requireRenewed(before, true)
	require.Len(t, delta.Domains, 2, "the mirror starts afresh")

	f.must("SET HISTORY POLICY ON DOMAIN shop EXPIRE AFTER 1h")
	renewed := f.raft.Catalog()
	_, err = f.sync(t.Context(), request)
	require.NoError(t, err)
	f.requireRenewed(renewed, false)
}
