package logstore

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/disktest"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

func TestADroppedFeedIsSweptInShortTasks(t *testing.T) {
	const ids = 3*kv.DropPageRows + 10
	s, err := Open(disktest.New(), true)
	require.NoError(t, err)
	dropped, kept := uuid.UUID{1}, uuid.UUID{2}
	var requests []dedup.Request
	for n := range ids {
		requests = append(requests, dedup.Request{ID: uuid.UUID{1, byte(n >> 8), byte(n)}})
	}
	require.NoError(t, s.Commit([]replica.Write{{Feed: dropped, Requests: requests}, {Feed: kept, Requests: requests}}))
	require.NoError(t, s.Commit([]replica.Write{{Feed: dropped, Forget: true}}))
	count := func(feed uuid.UUID) (known int) {
		for _, request := range requests {
			_, found, err := s.Request(feed, request.ID)
			require.NoError(t, err)
			if found {
				known++
			}
		}
		return known
	}

	left := ids
	require.NoError(t, s.Sweep(t.Context(), func(task func() error) {
		require.NoError(t, task())
		now := count(dropped)
		require.LessOrEqual(t, left-now, kv.DropPageRows)
		left = now
	}))
	require.Zero(t, left, "all went by way of the committer")
	require.Equal(t, ids, count(kept))
	marks, err := s.marks(garbageRow)
	require.NoError(t, err)
	require.Empty(t, marks)
}

func TestADropThatLacksRoomHoldsUpNoOther(t *testing.T) {
	volume := disktest.New()
	s, err := Open(volume, true)
	require.NoError(t, err)
	large, small := uuid.UUID{1}, uuid.UUID{2}
	var requests []dedup.Request
	for n := range 2 * kv.DropPageRows {
		requests = append(requests, dedup.Request{ID: uuid.UUID{1, byte(n >> 8), byte(n)}})
	}
	writes := []replica.Write{{Feed: large, Requests: requests}, {Feed: small, Requests: requests[:1]}}
	require.NoError(t, s.Commit(writes))
	require.NoError(t, s.Commit([]replica.Write{{Feed: large, Forget: true}, {Feed: small, Forget: true}}))
	sweep := func() {
		require.NoError(t, s.Sweep(t.Context(), func(task func() error) { require.NoError(t, task()) }))
	}
	known := func(feed uuid.UUID) bool {
		_, found, err := s.Request(feed, requests[0].ID)
		require.NoError(t, err)
		return found
	}

	volume.NearlyFull = true
	volume.Fault = func(call string) error {
		if call == "drop" {
			return disk.ErrFull
		}
		return nil
	}
	sweep()
	require.True(t, known(large))
	require.False(t, known(small))

	volume.Fault = nil
	sweep()
	require.False(t, known(large))
}
