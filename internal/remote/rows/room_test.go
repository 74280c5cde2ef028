package rows

import (
	"context"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAnAnswerComesOnlyOnceThereIsRoomAndKeepsJustWhatItNeeds(t *testing.T) {
	for _, bytes := range []int{10, 3 * spareRoom} {
		lease := memory.NewBudget("the test", "rows", 512<<20).Lease(uuid.Nil)
		read := func(room int) (int, error) {
			require.GreaterOrEqual(t, lease.Held(), answerCopies*room)
			if room < bytes {
				return 0, &rpc.RoomError{Bytes: bytes}
			}
			return bytes, nil
		}
		got, err := withRoom(memory.With(t.Context(), lease), spareRoom, func(n int) int { return n }, read)
		require.NoError(t, err)
		require.Equal(t, bytes, got)
		require.Equal(t, answerCopies*bytes, lease.Held())
	}
}

func TestALongPollHasRoomForAFullPageButWaitsWithLittle(t *testing.T) {
	f := newFixture()
	var asked []indexrpc.ChangeQuery
	var ready []api.Change
	indexrpc.RowsChanges.Serve(f.network, func(_ context.Context, q indexrpc.ChangeQuery) (api.ChangePage, error) {
		asked = append(asked, q)
		return api.ChangePage{Changes: ready, NextCursor: "end"}, nil
	})
	ctx := memory.With(t.Context(), memory.NewBudget("the test", "rows", 512<<20).Lease(uuid.Nil))
	_, err := f.Changes(ctx, f.store, api.ReadChanges{NewOnly: true, WaitMillis: 20_000})
	require.NoError(t, err)
	require.Len(t, asked, 2)
	require.Zero(t, asked[0].Request.WaitMillis)
	require.Greater(t, asked[0].Call.Room, spareRoom)
	require.Positive(t, asked[1].Request.WaitMillis)
	require.Equal(t, leastRoom, asked[1].Call.Room)
	require.EqualValues(t, "end", asked[1].Request.After, "or a change between the two would be missed")

	asked, ready = nil, []api.Change{{Sequence: 1}}
	page, err := f.Changes(ctx, f.store, api.ReadChanges{After: "end", WaitMillis: 20_000})
	require.NoError(t, err)
	require.Len(t, page.Changes, 1)
	require.Len(t, asked, 1)
}
