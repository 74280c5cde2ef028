package kv

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/disk"
)

func openJournaled(t *testing.T, d *disk.Dir) (db *JournaledDB) {
	t.Helper()
	require.NoError(t, d.Open(func(fresh bool) (err error) {
		db, err = OpenJournaled(OnDisk(d), fresh)
		return err
	}))
	return db
}

// Close writes nothing of the journal to Badger, so each reopening is a recovery.
func TestAJournaledDBIsAPlainMapThroughWrapsWalksAndRestarts(t *testing.T) {
	d := lockDir(t, t.TempDir())
	db := openJournaled(t, d)
	model := map[string][]byte{}
	random := rand.New(rand.NewPCG(1, 2))
	id := d.ID
	for step := range 400 {
		var ops []Op
		for range 1 + random.IntN(4) {
			key := fmt.Sprint("key", random.IntN(30))
			if random.IntN(4) == 0 {
				ops = append(ops, Delete([]byte(key)))
				delete(model, key)
				continue
			}
			size := []int{0, 100, 3000, 20_000, 20_000, maxJournaledBytes * (step % 10 / 9)}[random.IntN(6)]
			model[key] = bytes.Repeat([]byte{byte(step)}, size+1)
			ops = append(ops, Put([]byte(key), bytes.Clone(model[key])))
		}
		require.NoError(t, db.Commit(ops))
		switch random.IntN(60) {
		case 0:
			require.NoError(t, db.Close())
			db = openJournaled(t, d)
		case 1:
			walked := map[string][]byte{}
			require.NoError(t, db.Walk([]byte("key"), func(key, value []byte) error {
				walked[string(key)] = bytes.Clone(value)
				return nil
			}))
			require.Equal(t, model, walked, "step %d", step)
		}
		for n := range 30 {
			value, err := db.Find(fmt.Append(nil, "key", n))
			require.NoError(t, err)
			require.True(t, bytes.Equal(model[fmt.Sprint("key", n)], value), "step %d, key %d", step, n)
		}
	}
	require.NoError(t, db.Close())
	require.Equal(t, id, d.ID)
}

func TestAJournalThatLostASyncedCommitIsDamageAndATornOneIsNot(t *testing.T) {
	for name, c := range map[string]struct {
		at      func(end int) int
		damaged bool
	}{
		"the first":       {func(int) int { return 20 }, true},
		"the last":        {func(end int) int { return end - 1 }, true},
		"one never noted": {func(end int) int { return end + 6 }, false},
	} {
		t.Run(name, func(t *testing.T) {
			d := lockDir(t, t.TempDir())
			db := openJournaled(t, d)
			for n := range 3 {
				require.NoError(t, db.Commit([]Op{Put(fmt.Append(nil, "key", n), []byte("value"))}))
			}
			before := d.ID
			end := db.journal.at
			require.NoError(t, db.Close())
			journal, err := os.ReadFile(d.Path("journal"))
			require.NoError(t, err)
			journal[c.at(end)] ^= 1
			require.NoError(t, os.WriteFile(d.Path("journal"), journal, 0o600))

			db = openJournaled(t, d)
			defer func() { require.NoError(t, db.Close()) }()
			value, err := db.Find([]byte("key2"))
			require.NoError(t, err)
			require.Equal(t, c.damaged, d.ID != before)
			require.Equal(t, c.damaged, value == nil)
		})
	}
}

func TestABadCommitBeforeAWholeOneIsDamageWhateverTheNoteSays(t *testing.T) {
	for bad, want := range []error{disk.ErrDamaged, nil} {
		j, err := openJournal(OnDisk(lockedDataDir(t)), true)
		require.NoError(t, err)
		var ends []int
		for range 2 {
			require.NoError(t, j.append(7, []Op{Put([]byte("key"), []byte("value"))}))
			ends = append(ends, j.at)
		}
		_, err = j.file.WriteAt([]byte("?"), int64(ends[bad]-1))
		require.NoError(t, err)
		_, err = j.read(7)
		require.ErrorIs(t, err, want)
		require.NoError(t, j.close())
	}
}

func TestAValueThatLooksLikeACommitIsNeverReadAsOne(t *testing.T) {
	j, err := openJournal(OnDisk(lockedDataDir(t)), true)
	require.NoError(t, err)
	require.NoError(t, j.append(8, []Op{Put([]byte("forged"), []byte("value"))}))
	forged := bytes.Clone(j.buffer[:j.at])

	// An older commit holds it in a value, just where the next round's first commit will end.
	ops := []Op{Put([]byte("key"), []byte("value"))}
	end := journalHeaderBytes + len(appendOps(nil, ops))
	_, err = j.file.WriteAt(forged, int64(end))
	require.NoError(t, err)
	j.rewind()
	require.NoError(t, j.append(8, ops))
	require.Equal(t, end, j.at)

	commits, err := j.read(8)
	require.NoError(t, err)
	require.Len(t, commits, 1)
	require.NoError(t, j.close())
}

func lockedDataDir(t *testing.T) *disk.Dir {
	d := lockDir(t, t.TempDir())
	require.NoError(t, d.Open(func(bool) error { return nil }))
	return d
}
