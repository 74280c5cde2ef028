package safefile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFileIsReplacedOnlyByAWholeOne(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "a.csv")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	for _, want := range []string{"old", "new"} {
		file, err := Create(path)
		require.NoError(t, err)
		_, err = file.WriteString("new")
		require.NoError(t, err)
		if want == "new" {
			require.NoError(t, file.Commit())
		}
		file.Discard()

		got, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, want, string(got))
		entries, err := os.ReadDir(folder)
		require.NoError(t, err)
		require.Len(t, entries, 1)
	}
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode().Perm())
}
