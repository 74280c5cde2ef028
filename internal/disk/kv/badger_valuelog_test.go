package kv

import (
	"path/filepath"
	"testing"

	"github.com/dgraph-io/badger/v4"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// dueForRewrite opens a store whose oldest value log is mostly garbage. The last level still points into it for rows 0
// and 1, and a fresh table holds the tombstone of row 0.
func dueForRewrite(t *testing.T) (d *disk.Dir, db *DB, valueLog string) {
	const rows = 10
	d = lockDir(t, layeredStore(t))
	db = openDB(t, d)
	commitRows(t, db, rows, func(n int) Op { return Put(rowKey(n), make([]byte, 5*InlineBytes)) })
	commitRows(t, db, rows-2, func(n int) Op { return Delete(rowKey(n + 2)) })
	files, _ := filepath.Glob(d.Path("badger/*.vlog"))
	require.NoError(t, db.Close())

	db = openDB(t, d)
	commit(t, db, 2)
	require.NoError(t, compactUnchecked(db))
	require.NoError(t, db.Commit([]Op{Delete(rowKey(0))}))
	require.NoError(t, db.Close())
	return d, openDB(t, d), files[len(files)-1]
}

func requireOnlyRow0Deleted(t *testing.T, db *DB) {
	t.Helper()
	deleted, err := db.Find(rowKey(0))
	require.NoError(t, err)
	require.Zero(t, len(deleted), "the deleted row is back")
	kept, err := db.Find(rowKey(1))
	require.NoError(t, err)
	require.Equal(t, 5*InlineBytes, len(kept))
}

func TestARewrittenValueLogBringsNoDeletedRowBack(t *testing.T) {
	_, db, valueLog := dueForRewrite(t)
	defer func() { require.NoError(t, db.Close()) }()
	require.NoError(t, db.Reclaim(t.Context()))
	require.NoFileExists(t, valueLog)

	commit(t, db, 2)
	require.NoError(t, compactUnchecked(db))
	requireOnlyRow0Deleted(t, db)
}

// newestVersion counts tombstones too.
func newestVersion(db *DB, key []byte) uint64 {
	txn := badgerOf(db).db.NewTransaction(false)
	defer txn.Discard()
	versions := txn.NewKeyIterator(key, badger.IteratorOptions{})
	defer versions.Close()
	versions.Rewind()
	return versions.Item().Version()
}

func TestARewriteThatACrashInterruptedIsFinishedAtOpen(t *testing.T) {
	d, db, valueLog := dueForRewrite(t)
	engine := badgerOf(db)
	engine.merger.rewrite = &valueLogRewrite{}
	require.NoError(t, engine.runValueLogGC())
	require.FileExists(t, valueLog)
	row, err := db.Get(rewritingKey, nil)
	require.NoError(t, err)
	decoder := wire.Decode(row)
	require.Equal(t, valueLog, engine.room.values.path(int(decoder.U32())))
	tombstone := newestVersion(db, rowKey(0))
	crashed := copyStore(t, d.Path(".."))
	engine.merger.rewrite.iterator.Close()
	require.NoError(t, db.Close())

	db = openDB(t, lockDir(t, crashed))
	defer func() { require.NoError(t, db.Close()) }()
	require.Greater(t, newestVersion(db, rowKey(0)), tombstone)
	requireOnlyRow0Deleted(t, db)
	row, err = db.Find(rewritingKey)
	require.NoError(t, err)
	require.Nil(t, row)
}
