package kv_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/disktest"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
)

func readFile(t *testing.T, volume disk.Volume, name string) []byte {
	t.Helper()
	data, err := disk.ReadFile(volume, name)
	require.NoError(t, err)
	return data
}

func TestTheJournalAndTheCommitNoteKeepTheirBytes(t *testing.T) {
	written := disktest.New()
	db, err := kv.OpenJournaled(written, true)
	require.NoError(t, err)
	require.NoError(t, db.Commit([]kv.Op{kv.Put([]byte("gone"), []byte("first")), kv.Put([]byte("empty"), nil)}))
	require.NoError(t, db.Commit([]kv.Op{kv.Delete([]byte("gone")), kv.Put([]byte("kept"), []byte("second"))}))
	whole := readFile(t, written, "journal")
	require.Len(t, whole, 512<<10)
	journal := storedtest.Bytes(t, "journal", bytes.TrimRight(whole, "\x00"))
	note := storedtest.Bytes(t, "commit-note", readFile(t, written, "commit-note"))

	// A new database that is given just those two files has the rows.
	restored := disktest.New()
	_, err = kv.OpenJournaled(restored, true)
	require.NoError(t, err)
	require.NoError(t, disk.CreateSynced(restored, "journal", append(journal, whole[len(journal):]...)))
	require.NoError(t, disk.CreateSynced(restored, "commit-note", note))
	db, err = kv.OpenJournaled(restored, false)
	require.NoError(t, err)
	rows := map[string]string{}
	require.NoError(t, db.WalkFrom(nil, []byte("a"), func(key, value []byte) error {
		rows[string(key)] = string(value)
		return nil
	}))
	require.Equal(t, map[string]string{"empty": "", "kept": "second"}, rows)
}

func TestTheRowThatNumbersACommitKeepsItsBytes(t *testing.T) {
	volume := disktest.New()
	db, err := kv.Open(volume, true)
	require.NoError(t, err)
	require.NoError(t, db.Commit(nil))

	engine, err := volume.OpenEngine(nil)
	require.NoError(t, err)
	snapshot := engine.Snapshot()
	defer snapshot.Close()
	var rows []byte
	require.NoError(t, snapshot.Scan(nil, nil, nil, func(key, value []byte) (bool, error) {
		rows = append(append(rows, key...), value...)
		return true, nil
	}))
	storedtest.Bytes(t, "commit-number", rows)
}
