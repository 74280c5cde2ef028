package engine

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// openRelease1 has what that release's engine saved, and none of the records.
func openRelease1(t *testing.T, name string) *node {
	text, err := os.ReadFile("testdata/release1.json")
	require.NoError(t, err)
	var copies map[string]struct {
		Definition Definition
		savedCopy
	}
	require.NoError(t, json.Unmarshal(text, &copies))
	n := newNode(t, copies[name].Definition)
	for key, value := range copies[name].Keys {
		rawKey, _ := hex.DecodeString(key)
		n.disk[string(rawKey)], _ = hex.DecodeString(value)
	}
	n.saved = copies[name].Head
	n.now = n.saved.Position.Stamp + 1
	n.crash()
	require.NoError(t, n.Audit())
	return n
}

// upgraded also has another copy be killed after each step, and holds it to the same outcome.
func upgraded(t *testing.T, name string) *node {
	n, killed := openRelease1(t, name), openRelease1(t, name)
	require.True(t, n.NeedsUpgrade())
	n.idle(0)
	for killed.step() {
		require.Equal(t, killed.Rework != nil, killed.NeedsUpgrade())
		killed.crash()
		killed.step()
		killed.save()
		killed.crash()
		require.NoError(t, killed.Audit())
	}
	n.save()
	require.False(t, n.NeedsUpgrade())
	require.Equal(t, n.Head, killed.Head)
	return n
}

func TestAnIndexOfRelease1IsKeyedAgainFromItsRows(t *testing.T) {
	n := upgraded(t, "magnitudes") // by JSON mag, METADATA net
	require.Equal(t, "none 3.9 4 4.5 5.0 6 6.1 1e2", n.keysBy(0))
	require.Equal(t, "4 4.5 5.0 6", n.keysBy(0, api.IntValue(4), api.IntValue(6)))
	r, err := n.row([]byte("4.5"))
	require.NoError(t, err)
	require.Equal(t, api.BytesValue([]byte("us")), r.entries.Under(0).Values()[1])
	require.Empty(t, n.warned())
}

func TestRowsThatComeToShareAUniqueValueAtTheUpgradeWaitTheirTurn(t *testing.T) {
	n := upgraded(t, "unique") // z has 4.0, then a has 4, b and c have 2.5, d has 7, and e loses 7
	require.Equal(t, "b z d", n.keysBy(0))
	require.Contains(t, n.unfit("e"), "before the upgrade")
	n.tombstone("z", "")
	n.tombstone("b", "")
	require.Equal(t, "c a d", n.keysBy(0))
}

func TestATableOfRelease1GetsItsColumnsTypes(t *testing.T) {
	n := upgraded(t, "trips") // its last record did not fit
	require.Equal(t, "c a b", n.keysBy(0))
	require.Equal(t, "a b c", n.keysBy(1))
	require.Equal(t, []api.WarningCode{api.WarnOutdated}, n.warned())
	require.Empty(t, n.logged(4))
	n.tombstone("a", "")
	require.Equal(t, "b c", n.keysBy(1))
}
