package host

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
)

func synced(stamp order.Stamp) peer {
	return peer{CopyReport: indexrpc.CopyReport{Built: true, Synced: order.Position{Stamp: stamp}}, healthy: true}
}

func TestAJournalIsTrimmedOnlyBehindWhatTwoCopiesHaveSynced(t *testing.T) {
	silent, abandoned, wiped := peer{}, peer{abandoned: true}, peer{healthy: true}
	filling := synced(9)
	filling.Filling = true
	for name, c := range map[string]struct {
		peers []peer
		want  order.Stamp
	}{
		"the slowest of three":      {[]peer{synced(9), synced(5), synced(7)}, 5},
		"a restart is waited for":   {[]peer{synced(9), synced(7), silent}, 0},
		"but not for ever":          {[]peer{synced(9), synced(7), abandoned}, 7},
		"one copy is not enough":    {[]peer{synced(9), abandoned, abandoned}, 0},
		"nor is a lone index node":  {[]peer{synced(9)}, 0},
		"a new copy needs its tail": {[]peer{synced(9), synced(9), wiped}, 0},
		"as does one that refills":  {[]peer{synced(9), synced(9), filling}, 0},
	} {
		require.Equal(t, c.want, trimPoint(c.peers), name)
	}
}

func TestAFormerHolderKeepsItsCopyUntilTwoOthersHaveIt(t *testing.T) {
	at := order.Position{Stamp: 9}
	stuck := synced(5)
	stuck.Status.Problem = "its journal has been trimmed"
	require.False(t, canRetire([]peer{synced(9), {healthy: true}, {}}, at))
	require.False(t, canRetire([]peer{synced(9), stuck, stuck}, at))
	require.False(t, canRetire([]peer{synced(9), synced(10), {}}, at), "the third may be about to begin")
	require.True(t, canRetire([]peer{synced(9), synced(10), {abandoned: true}}, at))
}

func TestALongBuildCatchesUpBeforeItReplacesTheGenerationThatIsServed(t *testing.T) {
	require.False(t, mayReplaceActive(10, 11, time.Minute))
	require.True(t, mayReplaceActive(11, 11, time.Minute), "the Feed has been quiet")
	require.True(t, mayReplaceActive(10, 0, time.Minute), "nothing is served yet")
	require.True(t, mayReplaceActive(10, 11, time.Millisecond), "a busy Feed is always a little ahead")
}

func TestTheHolderThatWouldLeaveAsksForTheChange(t *testing.T) {
	require.Empty(t, rebalancer([]string{"a", "b", "c"}, []string{"a", "b", "c"}))
	require.Equal(t, "b", rebalancer([]string{"a", "b", "c"}, []string{"a", "d", "c"}))
	require.Equal(t, "a", rebalancer([]string{"a", "b"}, []string{"a", "b", "c"}), "nobody leaves")
}
