package host

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
)

func synced(stamp order.Stamp) peer {
	return peer{CopyReport: indexrpc.CopyReport{Built: true, Synced: order.Position{Stamp: stamp}}, well: true}
}

func TestAJournalIsTrimmedOnlyBehindWhatTwoCopiesHaveSynced(t *testing.T) {
	silent, abandoned, wiped := peer{}, peer{abandoned: true}, peer{well: true}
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
	at, stuck := order.Position{Stamp: 9}, synced(5)
	stuck.Status.Problem = "its journal has been trimmed"
	require.False(t, relieved([]peer{synced(9), {well: true}, {}}, at))
	require.False(t, relieved([]peer{synced(9), stuck, stuck}, at))
	require.False(t, relieved([]peer{synced(9), synced(10), {}}, at), "the third may be about to begin")
	require.True(t, relieved([]peer{synced(9), synced(10), {abandoned: true}}, at))
}

func TestALongBuildCatchesUpBeforeItReplacesTheGenerationThatIsServed(t *testing.T) {
	require.False(t, level(10, 11, time.Minute))
	require.True(t, level(11, 11, time.Minute), "the Feed has been quiet")
	require.True(t, level(10, 0, time.Minute), "nothing is served yet")
	require.True(t, level(10, 11, time.Millisecond), "a busy Feed is always a little ahead")
}
