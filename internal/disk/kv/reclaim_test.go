package kv

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func waitFor(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, time.Millisecond)
}

func commitRows(t *testing.T, db *DB, count int, op func(n int) Op) {
	t.Helper()
	var ops []Op
	for n := range count {
		ops = append(ops, op(n))
	}
	for chunk := range slices.Chunk(ops, 8192) {
		require.NoError(t, db.Commit(chunk))
	}
}

func countRows(t *testing.T, db *DB) (rows int) {
	t.Helper()
	require.NoError(t, db.Walk([]byte("row"), func(_, _ []byte) error { rows++; return nil }))
	return rows
}

// storedKeys counts deletions and old versions too, which are what a scan has to step over.
func storedKeys(db *DB) (keys int) {
	for _, table := range badgerOf(db).db.Tables() {
		keys += int(table.KeyCount)
	}
	return keys
}

func TestDeletedRowsLeaveTheTablesEvenAfterARestart(t *testing.T) {
	const kept = 100
	d := lockDir(t, t.TempDir())
	db := openDB(t, d)
	commitRows(t, db, mergeAfterRows+kept, func(n int) Op { return Put(rowKey(n), make([]byte, 100)) })
	commitRows(t, db, mergeAfterRows, func(n int) Op { return Delete(rowKey(n)) })
	require.NoError(t, db.Close())
	db = openDB(t, d)
	defer func() { require.NoError(t, db.Close()) }()
	require.Greater(t, storedKeys(db), 2*mergeAfterRows)

	require.NoError(t, db.Reclaim(t.Context()))
	require.Less(t, storedKeys(db), 2*kept)
	require.Less(t, badgerOf(db).tables.Stats().Bytes, int64(1<<20))
	require.Equal(t, kept, countRows(t, db))
	require.Zero(t, badgerOf(db).garbage.garbage, "the next Reclaim has nothing to do")
}

func TestADropCommitsInPagesAndLeavesOtherKeys(t *testing.T) {
	for name, keyBytes := range map[string]int{"short keys": 0, "long keys": 1000} {
		t.Run(name, func(t *testing.T) {
			db := openDB(t, lockDir(t, t.TempDir()))
			defer func() { require.NoError(t, db.Close()) }()
			const rows = DropPageRows + 10
			for n := 0; n < rows; n += 1000 {
				commitRows(t, db, min(1000, rows-n), func(i int) Op {
					return Put(append(rowKey(n+i), make([]byte, keyBytes)...), nil)
				})
			}
			require.NoError(t, db.Commit([]Op{Put([]byte("rov"), nil), Put([]byte("rox"), nil)}))
			reader := db.View()
			deleted := 0
			defer reader.Close()

			require.NoError(t, db.Drop(t.Context(), []byte("row"), func(page []Op) error {
				require.Less(t, len(page), rows)
				require.Equal(t, len(page), opsThatFit(page))
				deleted += len(page)
				return db.Commit(page)
			}))
			require.Equal(t, rows, deleted)
			require.Zero(t, countRows(t, db))
			for _, key := range []string{"rov", "rox"} {
				_, err := db.Get([]byte(key), nil)
				require.NoError(t, err)
			}
			value, err := reader.Find(append(rowKey(0), make([]byte, keyBytes)...))
			require.NoError(t, err)
			require.NotNil(t, value, "a View keeps what it saw")
		})
	}
}

func TestADropOnAFullDiskWritesNoDeletions(t *testing.T) {
	db := openDB(t, lockDir(t, t.TempDir()))
	defer func() { require.NoError(t, db.Close()) }()
	commitRows(t, db, 2*DropPageRows, func(n int) Op { return Put(rowKey(n), nil) })
	badgerOf(db).space = func() (free, total uint64, err error) { return 1 << 20, 1 << 30, nil }

	require.NoError(t, db.Drop(t.Context(), []byte("row"), func([]Op) error { return os.ErrInvalid }))
	require.Zero(t, countRows(t, db))
	require.Less(t, storedKeys(db), 10)
}

func TestOnlyADiskWithLittleFreeSpaceIsNearlyFull(t *testing.T) {
	const gib = 1 << 30
	for _, c := range []struct {
		free, total, tables uint64
		want                bool
	}{
		{40 * gib, 100 * gib, 60 * gib, false},
		{9 * gib, 100 * gib, 60 * gib, true},
		{9 * gib, 100 * gib, 1 * gib, false},
		{gib / 2, 2 * gib, 1 * gib, true},
	} {
		require.Equal(t, c.want, isNearlyFull(c.free, c.total, c.tables), "%+v", c)
	}
}

// The gate stands for a disk that takes for ever over the merge.
func TestReadsAndCommitsGoOnDuringAMerge(t *testing.T) {
	db := openDB(t, lockDir(t, layeredStore(t)))
	defer func() { require.NoError(t, db.Close()) }()
	engine := badgerOf(db)
	engine.gate.mu.Lock()
	release := sync.OnceFunc(engine.gate.mu.Unlock)
	defer release()
	first := engine.tables.NextID()
	merged := make(chan error, 1)
	require.NoError(t, db.Compact())
	go func() { merged <- db.Reclaim(t.Context()) }()
	waitFor(t, func() bool { return engine.tables.NextID() > first+1 }) // a flushed table, and then a merged one

	require.NoError(t, db.Commit([]Op{Put([]byte("other"), nil)}))
	refused, err := readEverything(db, layeredTruth(), func() {})
	require.NoError(t, err)
	require.Zero(t, refused)
	require.Empty(t, merged)
	release()
	require.NoError(t, <-merged)
	require.Zero(t, engine.tables.Stats().Fresh)
}

func TestAMergeGivesWayWhenItsContextEnds(t *testing.T) {
	db := openDB(t, lockDir(t, layeredStore(t)))
	defer func() { require.NoError(t, db.Close()) }()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, badgerOf(db).flatten(ctx), errMergeYields)
	require.NotZero(t, badgerOf(db).tables.Stats().Fresh)
}

func TestAValueThatIsMovedDuringItsReadIsNoDamage(t *testing.T) {
	const rows = 10
	large := bytes.Repeat([]byte("large"), InlineBytes)
	d := lockDir(t, layeredStore(t))
	db := openDB(t, d)
	commitRows(t, db, rows, func(n int) Op { return Put(rowKey(n), slices.Clip(large)) })
	commitRows(t, db, rows-1, func(n int) Op { return Delete(rowKey(n + 1)) })
	files, _ := filepath.Glob(d.Path("badger/*.vlog"))
	file := files[len(files)-1]
	require.NoError(t, db.Close())
	db = openDB(t, d) // which starts a new file of values
	defer func() { require.NoError(t, db.Close()) }()
	commit(t, db, 2)
	require.NoError(t, compactUnchecked(db))

	snapshot := db.engine.Snapshot().(badgerSnapshot)
	defer snapshot.Close()
	item, err := snapshot.find(rowKey(0))
	require.NoError(t, err)
	require.FileExists(t, file)
	require.NoError(t, db.Reclaim(t.Context()))
	require.NoFileExists(t, file)

	stored, err := snapshot.value(item, nil)
	require.NoError(t, err)
	value, err := verify(rowKey(0), stored)
	require.NoError(t, err)
	require.Equal(t, large, value)
}
