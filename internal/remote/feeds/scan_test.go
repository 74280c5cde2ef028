package feeds

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/remote/remotetest"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// readSizes reads a Feed whose record n has sizes[n] bytes, and lies in the ranges by turns. It returns the stamps,
// and the most that the read held.
func readSizes(t *testing.T, budget *memory.Budget, ranges int, sizes []int) (stamps []order.Stamp, peak int) {
	lease := budget.Lease(uuid.New())
	defer lease.Release()
	payload := make([]byte, slices.Max(sizes))
	var unreserved atomic.Bool
	var network remotetest.Network
	serve := func(_ context.Context, scan storagerpc.Scan, emit func(batch.Stamped) error) (uint64, error) {
		sent := 0
		for n := int(scan.Range[0]); n < len(sizes); n += ranges {
			stamp := order.Stamp(n + 1)
			if stamp <= scan.After.Stamp {
				continue
			}
			if sent >= scan.Bytes {
				return uint64(n), nil
			}
			var b batch.Builder
			b.Add(batch.Record{Content: api.Content{Key: []byte("k"), Payload: payload[:sizes[n]]}}, 0)
			if err := emit(batch.Stamped{First: stamp, Batch: b.Finish()}); err != nil {
				return 0, err
			}
			if sent += sizes[n]; sent > lease.Held() {
				unreserved.Store(true)
			}
		}
		return 0, nil
	}
	storagerpc.ServeScan(&network, serve)

	h := Horizon{Through: order.Stamp(len(sizes)), layout: &layout{}}
	for i := range ranges {
		rng := catalog.Range{Meta: catalog.Meta{ID: uuid.UUID{byte(i)}}, Stores: []catalog.StoreID{{1}}}
		h.layout.open = append(h.layout.open, rng)
		h.heads = append(h.heads, storagerpc.Head{Index: 1, Last: h.Through})
	}
	router := &Router{scans: &network, catalog: func() (state catalog.State) { return state }}
	for records, err := range router.Read(memory.With(t.Context(), lease), h, Query{}) {
		require.NoError(t, err)
		stamps = append(stamps, records.First)
		peak = max(peak, lease.Held())
	}
	require.False(t, unreserved.Load(), "a batch came for which no room had been made")
	require.Zero(t, lease.Held())
	return stamps, peak
}

func TestAReadGivesEveryRecordInOrderHoweverLittleMemoryThereIs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, total := range []int64{1 << 20, 16 << 20, 512 << 20} {
		for _, ranges := range []int{1, 5} {
			sizes := make([]int, 60)
			var want []order.Stamp
			for n := range sizes {
				sizes[n] = 1 << random.IntN(23)
				want = append(want, order.Stamp(n+1))
			}
			stamps, _ := readSizes(t, memory.NewBudget("the test", "reads", total), ranges, sizes)
			require.Equal(t, want, stamps, "%d ranges in %d bytes", ranges, total)
		}
	}
}

func TestTheLargeRecordsOfManyRangesAreHeldOneAtATime(t *testing.T) {
	const ranges, size = 8, 4 << 20
	stamps, peak := readSizes(t, memory.NewBudget("the test", "reads", 8<<20), ranges, slices.Repeat([]int{size}, 16))
	require.Len(t, stamps, 16)
	require.Less(t, peak, 2*size)
}
