package host

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

func TestReadersThatUseUpTheirMemoryHoldUpNeitherAnotherKeyNorACatchUp(t *testing.T) {
	withHost(t, func(h *testHost) {
		greedy := uuid.New()
		for h.budgets.reads.Lease(greedy).TryTake(scanBytes) == nil {
			continue
		}
		read := func(key uuid.UUID) error {
			ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
			defer cancel()
			scan := storagerpc.Scan{Range: testRange, Index: 3, Last: 30, Through: 30, For: key}
			_, err := h.scan(ctx, scan, func(batch.Stamped) error { return nil })
			return err
		}
		require.ErrorIs(t, read(greedy), api.Overloaded)
		require.NoError(t, read(uuid.New()))

		sending, sent := context.WithCancel(t.Context())
		got, err := h.answerFetch(sending, replica.Fetch{Range: testRange, From: 1, Through: 3})
		require.NoError(t, err)
		require.Len(t, got.Entries, 3)
		require.Positive(t, h.budgets.catchUp.Pressure())
		sent()
		require.Eventually(t, func() bool { return h.budgets.catchUp.Pressure() == 0 }, waitLimit, time.Millisecond)
	})
}

func TestAHugeEntryIsNotReadForACallerWithoutRoom(t *testing.T) {
	const bytes, last = 30 << 20, 1_000_000
	lease := newBudgets(0).reads.Lease(uuid.Nil)
	err := admitScan(t.Context(), lease, storagerpc.Scan{Room: 1 << 20})(bytes, last)
	needs, ok := errors.AsType[*rpc.RoomError](err)
	require.True(t, ok, err)
	require.EqualValues(t, last-batch.MaxRecords, needs.After)
	require.Zero(t, lease.Held())

	require.NoError(t, admitScan(t.Context(), lease, storagerpc.Scan{Room: needs.Bytes})(bytes, last))
	require.Equal(t, entryCopies*bytes, lease.Held())
}
