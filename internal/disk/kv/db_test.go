package kv

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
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

func openDB(t testing.TB, d *disk.Dir) (db *DB) {
	t.Helper()
	require.NoError(t, d.Open(func(fresh bool) (err error) {
		db, err = Open(OnDisk(d), fresh)
		return err
	}))
	return db
}

func commit(t *testing.T, db *DB, count int) {
	t.Helper()
	for n := range count {
		require.NoError(t, db.Commit([]Op{Put(fmt.Append(nil, "key", n), fmt.Append(nil, "value", n))}))
	}
}

// Badger loses commits without a word, so the test takes them out behind the commit counter's back.
func TestAStoreThatLostACommitGetsANewIdentity(t *testing.T) {
	for name, lost := range map[string]uint32{"none": 0, "the last": 10, "one from the middle": 5} {
		t.Run(name, func(t *testing.T) {
			d := lockDir(t, t.TempDir())
			db := openDB(t, d)
			before := d.ID
			commit(t, db, 10)
			require.NoError(t, db.engine.Drop(ringKey(uint64(lost))))
			require.NoError(t, db.Close())

			db = openDB(t, d)
			defer func() { require.NoError(t, db.Close()) }()
			value, err := db.Find([]byte("key1"))
			require.NoError(t, err)
			aside, _ := filepath.Glob(d.Path("../damaged-*"))
			if lost == 0 {
				require.Equal(t, before, d.ID)
				require.Equal(t, "value1", string(value))
				return
			}
			require.NotEqual(t, before, d.ID)
			require.Nil(t, value)
			require.Len(t, aside, 1)
		})
	}
}

func TestVerifyFindsRotThatNoReadHasMet(t *testing.T) {
	d := lockDir(t, t.TempDir())
	db := openDB(t, d)
	var ops []Op
	for n := range 2000 {
		ops = append(ops, Put(fmt.Append(nil, "key", n), make([]byte, 100)))
	}
	require.NoError(t, db.Commit(ops))
	require.NoError(t, db.Close())
	db = openDB(t, d)
	defer func() { require.NoError(t, db.Close()) }()
	require.NoError(t, db.Verify())

	tables, _ := filepath.Glob(d.Path("badger/*.sst"))
	table, err := os.OpenFile(tables[0], os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = table.WriteAt([]byte("rot"), 100_000)
	require.NoError(t, err)
	require.NoError(t, table.Close())
	require.ErrorIs(t, db.Verify(), disk.ErrDamaged)
}
