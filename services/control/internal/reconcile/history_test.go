package reconcile

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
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

func TestAVoterWithAnotherHistoryDiscardsItOnlyIfTheOthersMakeAMajority(t *testing.T) {
	f := newUpgraded(t)
	before := f.raft.Catalog()
	now := f.raft.current().Lineage.Now
	foreign := command.Point{Line: uuid.New(), Index: now.Index, Change: now.Change}
	compare := func(voter voterHistory) historyVerdict {
		voter.ID = "c/1"
		verdict, err := f.compareHistory(t.Context(), voter)
		require.NoError(t, err)
		return verdict
	}
	require.Zero(t, compare(voterHistory{}), "a new voter")
	require.Zero(t, compare(voterHistory{Reached: command.Point{Change: 1}}), "a voter still in Release 1's log")
	require.Zero(t, compare(voterHistory{Agreed: now, Reached: now}))
	require.Equal(t, historyVerdict{Lost: true, Differs: true}, compare(voterHistory{Reached: foreign, Reported: true}))
	f.requireRenewed(before, false)

	f.startVoters(membership.Report{ID: "a/1"}, membership.Report{ID: "b/1"})
	verdict := compare(voterHistory{Reached: foreign})
	require.Equal(t, historyVerdict{Lost: true, Differs: true, MayDiscard: true}, verdict)
	f.requireRenewed(before, true)
	require.False(t, compare(voterHistory{Agreed: foreign, Reached: now}).Differs, "Raft has replaced its entries")
}

func TestADeposedLeaderJudgesNoHistory(t *testing.T) {
	f := newUpgraded(t)
	f.raft.deposed = true
	_, err := f.compareHistory(t.Context(), voterHistory{})
	require.ErrorIs(t, err, errDeposed)
	_, err = f.sync(t.Context(), controlrpc.SyncRequest{Member: newMember(controlrpc.Gateway, "g")})
	require.ErrorIs(t, err, errDeposed)
}

func TestAVoterActsOnTheVerdict(t *testing.T) {
	own := voterHistory{Agreed: command.Point{Index: 3}, Reached: command.Point{Index: 5}}
	for verdict, want := range map[historyVerdict][]string{
		{}:                          {"agree 5"},
		{Lost: true}:                {"agree 5"},
		{Lost: true, Differs: true}: {"stop campaigning"},
		{Lost: true, Differs: true, MayDiscard: true}: {"stop campaigning", "discard data"},
	} {
		f := newFixture(t)
		f.applyVerdict(verdict, own)
		require.Equal(t, want, f.raft.calls, "%+v", verdict)
	}
}
