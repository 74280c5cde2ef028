package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

func lockDir(t testing.TB, root string) *Dir {
	t.Helper()
	d, err := Lock(root, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(d.Unlock)
	return d
}

func openDB(t testing.TB, d *Dir) (db *DB) {
	t.Helper()
	require.NoError(t, d.Open(func(fresh bool) (err error) {
		db, err = OpenDB(d, fresh)
		return err
	}))
	return db
}

func commit(t *testing.T, db *DB, from, to int) {
	t.Helper()
	for n := from; n < to; n++ {
		require.NoError(t, db.Commit([]Op{Put(fmt.Append(nil, "key", n), fmt.Append(nil, "value", n))}))
	}
}

// Badger loses commits without a word, so the test takes them out behind the ledger's back.
func TestAStoreThatLostACommitGetsANewIdentity(t *testing.T) {
	for name, lost := range map[string]uint32{"none": 0, "the last": 10, "one from the middle": 5} {
		t.Run(name, func(t *testing.T) {
			d := lockDir(t, t.TempDir())
			db := openDB(t, d)
			before := d.ID
			commit(t, db, 0, 10)
			require.NoError(t, db.engine.Drop(ringKey(uint64(lost))))
			require.NoError(t, db.Close())

			db = openDB(t, d)
			defer func() { require.NoError(t, db.Close()) }()
			value, err := db.Find([]byte("key1"))
			require.NoError(t, err)
			aside, _ := filepath.Glob(filepath.Join(d.root, "damaged-*"))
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
	require.ErrorIs(t, db.Verify(), ErrDamaged)
}

func TestANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	d := lockDir(t, t.TempDir())
	require.NoError(t, openDB(t, d).Close())
	id := uuid.New()
	text, err := json.Marshal(identity{Format: Format + 1, ID: id, Check: identityCheck(Format+1, id)})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(d.Path("identity"), text, 0o600))

	require.ErrorContains(t, d.Open(func(bool) error { return nil }), "run the release that wrote it")
	require.DirExists(t, d.Path("badger"))
}

func TestASegmentValueIsCheckedWhenRead(t *testing.T) {
	d := lockDir(t, t.TempDir())
	segments, err := OpenSegments(d, 0)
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
		require.ErrorIs(t, err, ErrDamaged)
	}
}

func TestStartsThatFailDoNotPushOutWhatWasSetAside(t *testing.T) {
	for _, failure := range []error{syscall.ENOSPC, AsDamage(syscall.EIO)} {
		root := t.TempDir()
		start := func(open func(d *Dir, fresh bool) error) error {
			return Use(t.Context(), root, slog.New(slog.DiscardHandler), func(d *Dir) error {
				return d.Open(func(fresh bool) error { return open(d, fresh) })
			})
		}
		require.NoError(t, start(func(d *Dir, _ bool) error { return os.WriteFile(d.Path("records"), nil, 0o600) }))
		for range 4 {
			require.ErrorContains(t, start(func(d *Dir, fresh bool) error {
				if !fresh {
					return ErrDamaged
				}
				return errors.Join(os.WriteFile(d.Path("half made"), nil, 0o600), failure)
			}), failure.Error())
		}
		aside, _ := filepath.Glob(filepath.Join(root, "damaged-*"))
		require.Len(t, aside, 1)
		require.FileExists(t, filepath.Join(aside[0], "records"))
	}
}
