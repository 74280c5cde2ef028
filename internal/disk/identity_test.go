package disk

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

func TestAnEarlierFormatIsClaimedBeforeItIsOpened(t *testing.T) {
	d := lockDir(t, t.TempDir())
	require.NoError(t, d.Open(func(bool) error { return nil }))
	id := d.ID
	text, err := json.Marshal(identity{Format: 1, ID: id, Check: identityCheck(1, id)})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(d.Path("identity"), text, 0o600))

	require.NoError(t, d.Open(func(fresh bool) error {
		require.False(t, fresh)
		var stored identity
		text, err := os.ReadFile(d.Path("identity"))
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &stored))
		require.Equal(t, identity{Format: Format, ID: id, Check: identityCheck(Format, id)}, stored)
		return nil
	}))
}

func TestANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	d := lockDir(t, t.TempDir())
	require.NoError(t, d.Open(func(bool) error { return d.MakeDir("badger") }))
	id := uuid.New()
	text, err := json.Marshal(identity{Format: Format + 1, ID: id, Check: identityCheck(Format+1, id)})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(d.Path("identity"), text, 0o600))

	require.ErrorContains(t, d.Open(func(bool) error { return nil }), "run the release that wrote it")
	require.DirExists(t, d.Path("badger"))
}
