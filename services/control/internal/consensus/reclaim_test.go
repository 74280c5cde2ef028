package consensus

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/process"
)

func TestDeletedEntriesGiveTheirDiskBack(t *testing.T) {
	const entries, entryBytes = 64, 64 << 10
	log := slog.New(slog.DiscardHandler)
	dir, err := disk.Lock(t.TempDir(), log)
	require.NoError(t, err)
	defer dir.Unlock()
	// Badger begins a new value-log file at each opening, and never reclaims the one that it is writing.
	with := func(use func(*store)) {
		f, err := openFiles(Config{Config: process.Config{Log: log}, Dir: dir, Failed: func(error) {}})
		require.NoError(t, err)
		use(f.store)
		require.NoError(t, f.store.db.Close())
	}
	stored := func() (total int64) {
		files, _ := filepath.Glob(filepath.Join(dir.Path("badger"), "*.vlog"))
		for _, file := range files {
			info, err := os.Stat(file)
			require.NoError(t, err)
			total += info.Size()
		}
		return total
	}
	data := bytes.Repeat([]byte("x"), entryBytes)
	with(func(s *store) {
		for index := range uint64(entries) {
			require.NoError(t, s.StoreLog(&raft.Log{Index: index + 1, Term: 1, Type: raft.LogNoop, Data: data}))
		}
		// A crash comes between the new bounds and the deletions.
		require.NoError(t, s.commitBounds(entries/2+8, entries, nil))
	})
	require.Greater(t, stored(), int64(entries*entryBytes))

	with(func(s *store) {
		require.NoError(t, s.Set(metaCopyName(9), []byte("replaced")))
		require.NoError(t, s.Set(metaCopyName(10), []byte("newest")))
		require.NoError(t, s.SetUint64(snapshotIndexName, 10))
		require.NoError(t, s.DeleteRange(1, entries-1))
		require.True(t, s.hasGarbage.Load())
		require.NoError(t, s.sweepAndReclaim(t.Context()))
		var kept raft.Log
		require.NoError(t, s.GetLog(entries, &kept))
		require.Equal(t, data, kept.Data)
		for index, want := range map[uint64]string{9: "", 10: "newest"} {
			heading, err := s.Get(metaCopyName(index))
			require.NoError(t, err)
			require.Equal(t, want, string(heading))
		}
	})
	require.Less(t, stored(), int64(4*entryBytes))
}

func TestAFewDeletedEntriesAreNotWorthAMerge(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	dir, err := disk.Lock(t.TempDir(), log)
	require.NoError(t, err)
	defer dir.Unlock()
	f, err := openFiles(Config{Config: process.Config{Log: log}, Dir: dir, Failed: func(error) {}})
	require.NoError(t, err)
	defer func() { require.NoError(t, f.store.db.Close()) }()
	require.NoError(t, f.store.StoreLog(&raft.Log{Index: 1, Term: 1, Type: raft.LogNoop}))
	require.NoError(t, f.store.DeleteRange(1, 1))
	require.NoError(t, f.store.sweepAndReclaim(t.Context()))
	tables, err := filepath.Glob(filepath.Join(dir.Path("badger"), "*.sst"))
	require.NoError(t, err)
	require.Empty(t, tables)
}
