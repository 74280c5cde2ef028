package segment

import (
	"log/slog"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/disk"
)

func lockDir(t testing.TB, root string) *disk.Dir {
	t.Helper()
	d, err := disk.Lock(root, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(d.Unlock)
	return d
}

func TestASegmentValueIsCheckedWhenRead(t *testing.T) {
	d := lockDir(t, t.TempDir())
	segments, err := Open(d, 0)
	require.NoError(t, err)
	extent, err := segments.Append([]byte("a large entry"))
	require.NoError(t, err)
	require.NoError(t, segments.Finish())
	reader := segments.Reader()
	defer reader.Close()
	value, err := reader.Read(extent, nil)
	require.NoError(t, err)
	require.Equal(t, "a large entry", string(value))

	for _, damaged := range []string{"a large entrY", "a large"} {
		require.NoError(t, os.WriteFile(d.Path(extent.Segment.fileName()), []byte(damaged), 0o600))
		_, err = reader.Read(extent, nil)
		require.ErrorIs(t, err, disk.ErrDamaged)
	}
}
