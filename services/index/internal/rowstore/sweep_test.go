package rowstore

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
)

// closedBytes is the size of a closed database, whose files are no longer than what they hold.
func closedBytes(t *testing.T, dir *disk.Dir) (bytes int64) {
	t.Helper()
	files, _ := filepath.Glob(dir.Path("badger/*"))
	for _, file := range files {
		info, err := os.Stat(file)
		require.NoError(t, err)
		bytes += info.Size()
	}
	return bytes
}

func TestAFewLargeRowsGiveTheirDiskBackEvenAfterARestart(t *testing.T) {
	const rows, rowBytes = 20, 1 << 20
	saved, deleted := map[string][]byte{}, map[string][]byte{}
	for n := range rows {
		key := fmt.Sprint("r\x00\x00\x00\x00", n)
		saved[key], deleted[key] = make([]byte, rowBytes), nil
	}
	for name, end := range map[string]func(*Store) error{
		"deleted": func(s *Store) error { return s.Save(Label{Slot: 1}, maps.All(deleted)) },
		"dropped": func(s *Store) error {
			require.NoError(t, s.Remove(1))
			return s.Sweep(t.Context())
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir, err := disk.Lock(t.TempDir(), slog.New(slog.DiscardHandler))
			require.NoError(t, err)
			defer dir.Unlock()
			s, _ := open(t, dir)
			require.NoError(t, s.Save(Label{Slot: 1, Head: engine.Head{Bytes: rows * rowBytes}}, maps.All(saved)))
			require.NoError(t, s.Close())
			require.Greater(t, closedBytes(t, dir), int64(rows*rowBytes))

			s, _ = open(t, dir)
			require.NoError(t, end(s))
			require.NoError(t, s.Close())
			s, _ = open(t, dir)
			require.NoError(t, s.Sweep(t.Context()))
			require.NoError(t, s.Close())
			require.Less(t, closedBytes(t, dir), int64(rows*rowBytes/4))
		})
	}
}
