package consensus

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/process"
)

// savedSnapshot is a voter's files with one snapshot, at entry 40.
type savedSnapshot struct {
	files
	metaPath string
	closeDB  func() error
}

func saveSnapshot(t *testing.T) savedSnapshot {
	log := slog.New(slog.DiscardHandler)
	dir, err := disk.Lock(t.TempDir(), log)
	require.NoError(t, err)
	t.Cleanup(dir.Unlock)
	f, err := openFiles(Config{Config: process.Config{Log: log}, Dir: dir, Failed: func(error) {}})
	require.NoError(t, err)
	closeDB := sync.OnceValue(f.store.db.Close)
	t.Cleanup(func() { require.NoError(t, closeDB()) })

	_, transport := raft.NewInmemTransport("a/1")
	sink, err := f.snapshots.Create(raft.SnapshotVersionMax, 40, 6, groupOf("a/1"), 1, transport)
	require.NoError(t, err)
	snapshot, err := newFSM(nil).Snapshot()
	require.NoError(t, err)
	require.NoError(t, snapshot.Persist(sink))
	require.NoError(t, f.snapshots.check())
	return savedSnapshot{files: f, metaPath: filepath.Join(f.snapshots.dir, sink.ID(), metaFile), closeDB: closeDB}
}

func TestASnapshotWhoseDescriptionHasRottedOrGoneIsDamage(t *testing.T) {
	s := saveSnapshot(t)
	whole, err := os.ReadFile(s.metaPath)
	require.NoError(t, err)
	for from, to := range map[string]string{
		`"Index":40`:   `"Index":41`,
		`"Index":40,`:  `"Index":39,`,
		`"Term":6`:     `"Term":7`,
		`"ID":"a/1"`:   `"ID":"a/3"`,
		`"Suffrage":0`: `"Suffrage":1`,
		`"Version":1`:  `"Version":9`,
		`"CRC":"`:      `"CRC":"!`,
		`{`:            `[`,
	} {
		require.NoError(t, os.WriteFile(s.metaPath, []byte(strings.Replace(string(whole), from, to, 1)), 0o600))
		require.ErrorIs(t, s.snapshots.check(), disk.ErrDamaged, to)
	}
	require.NoError(t, os.Remove(s.metaPath))
	require.ErrorIs(t, s.snapshots.check(), disk.ErrDamaged)
	require.NoError(t, os.RemoveAll(filepath.Dir(s.metaPath)))
	require.ErrorIs(t, s.snapshots.check(), disk.ErrDamaged)
}

// listerFunc replaces a store's List.
type listerFunc struct {
	raft.SnapshotStore
	list func() ([]*raft.SnapshotMeta, error)
}

func (l listerFunc) List() ([]*raft.SnapshotMeta, error) { return l.list() }

func TestASnapshotThatCannotBeReadForNowIsNoDamage(t *testing.T) {
	for name, fail := range map[string]func(*testing.T, *savedSnapshot){
		"reading its description fails": func(t *testing.T, s *savedSnapshot) {
			// Reading a directory fails with an error of the system's, as EIO or EMFILE would.
			require.NoError(t, os.Remove(s.metaPath))
			require.NoError(t, os.Mkdir(s.metaPath, 0o700))
		},
		"it failed only while Raft was looking": func(_ *testing.T, s *savedSnapshot) {
			s.snapshots.SnapshotStore = listerFunc{list: func() ([]*raft.SnapshotMeta, error) { return nil, nil }}
		},
		"reading the store's copy of the description fails": func(t *testing.T, s *savedSnapshot) {
			files := s.snapshots.SnapshotStore
			s.snapshots.SnapshotStore = listerFunc{list: func() ([]*raft.SnapshotMeta, error) {
				require.NoError(t, s.closeDB())
				return files.List()
			}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := saveSnapshot(t)
			fail(t, &s)
			err := s.snapshots.check()
			require.Error(t, err)
			require.NotErrorIs(t, err, disk.ErrDamaged)
			_, err = s.snapshots.List()
			require.Error(t, err, "Raft must not start without the snapshot")
		})
	}
}
