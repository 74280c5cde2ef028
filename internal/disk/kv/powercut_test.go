package kv_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/disktest"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
)

func journaled(t *testing.T, commits int) *disktest.Volume {
	t.Helper()
	volume := disktest.New()
	db, err := kv.OpenJournaled(volume, true)
	require.NoError(t, err)
	for n := range commits {
		require.NoError(t, db.Commit([]kv.Op{kv.Put(fmt.Append(nil, "key", n), []byte("value"))}))
	}
	return volume
}

func TestAPowerCutLosesNoCommitAndIsNoDamage(t *testing.T) {
	for seed := range uint64(20) {
		volume := journaled(t, 30)
		volume.CutPower(rand.New(rand.NewPCG(seed, 0)))
		db, err := kv.OpenJournaled(volume, false)
		require.NoError(t, err, "seed %d", seed)
		for n := range 30 {
			_, err := db.Get(fmt.Append(nil, "key", n), nil)
			require.NoError(t, err, "seed %d", seed)
		}
	}
}

// The disk loses the journal in the power cut, although it was synced. Only a note that is on disk can show that.
func TestTheCommitNoteIsSyncedInTheBackground(t *testing.T) {
	for seed := range uint64(20) {
		volume := journaled(t, 3)
		volume.RunBackground()
		volume.CutPower(rand.New(rand.NewPCG(seed, 0)))
		journal, err := volume.OpenFile("journal", os.O_RDWR)
		require.NoError(t, err)
		journal.PunchHole(0, 4096)
		_, err = kv.OpenJournaled(volume, false)
		require.ErrorIs(t, err, disk.ErrDamaged, "seed %d", seed)
	}
}
