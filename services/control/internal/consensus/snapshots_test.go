package consensus

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/process"
)

func TestASnapshotWhoseDescriptionHasRottedIsDamage(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	dir, err := disk.Lock(t.TempDir(), log)
	require.NoError(t, err)
	defer dir.Unlock()
	f, err := openFiles(Config{Config: process.Config{Log: log}, Dir: dir, Failed: func(error) {}})
	require.NoError(t, err)
	defer func() { require.NoError(t, f.store.db.Close()) }()
	_, transport := raft.NewInmemTransport("a/1")
	sink, err := f.snapshots.Create(raft.SnapshotVersionMax, 40, 6, groupOf("a/1"), 1, transport)
	require.NoError(t, err)
	snapshot, err := newFSM(nil).Snapshot()
	require.NoError(t, err)
	require.NoError(t, snapshot.Persist(sink))
	require.NoError(t, f.snapshots.check())

	path := filepath.Join(dir.Path("snapshots"), sink.ID(), "meta.json")
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	for from, to := range map[string]string{`"Index":40`: `"Index":41`, `"Term":6`: `"Term":7`, `"ID":"a/1"`: `"ID":"a/3"`, `"Suffrage":0`: `"Suffrage":1`} {
		require.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(whole), from, to, 1)), 0o600))
		require.ErrorIs(t, f.snapshots.check(), disk.ErrDamaged, to)
	}
}
