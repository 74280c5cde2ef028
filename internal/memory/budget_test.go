package memory

import (
	"context"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	mib   = 1 << 20
	total = 256 * mib
	small = 32 << 10
)

var greedy, modest = uuid.UUID{1}, uuid.UUID{2}

func newTestBudget() *Budget { return NewBudget("the test", "requests", total) }

// fill takes Leases of one size until it is refused.
func fill(b *Budget, owner uuid.UUID, bytes int) (leases []*Lease) {
	for l := b.Lease(owner); l.TryTake(bytes) == nil; l = b.Lease(owner) {
		leases = append(leases, l)
	}
	return leases
}

func TestOneOwnerCannotHoldTheWholeBudget(t *testing.T) {
	for _, bytes := range []int{small, mib, 30 * mib, 10 * total} {
		b := newTestBudget()
		require.NotEmpty(t, fill(b, greedy, bytes))
		require.GreaterOrEqual(t, b.Pressure(), 0.4, bytes)
		fill(b, greedy, small)
		require.NoError(t, b.Lease(modest).TryTake(4*mib), bytes)
		require.NoError(t, b.Lease(modest).TryTake(small), bytes)
	}
}

func TestLargeRequestsLeaveRoomForSmallOnes(t *testing.T) {
	b := newTestBudget()
	for owner := range byte(200) {
		fill(b, uuid.UUID{owner}, mib)
	}
	require.NoError(t, b.Lease(greedy).TryTake(small))
}

func TestARequestThatFitsPassesThoseThatWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTestBudget()
		held := fill(b, greedy, 30*mib)
		var waiting errgroup.Group
		waiting.Go(func() error { return b.Lease(greedy).Take(t.Context(), 30*mib) })
		synctest.Wait()

		began := time.Now()
		require.NoError(t, b.Lease(greedy).Take(t.Context(), small))
		require.NoError(t, b.Lease(modest).Take(t.Context(), mib))
		held[0].Release()
		require.NoError(t, waiting.Wait())
		require.Zero(t, time.Since(began))
	})
}

func TestAWaitIsBriefAndThereAreOnlySoMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTestBudget()
		fill(b, greedy, 30*mib)
		began := time.Now()
		var waiting errgroup.Group
		for range total / waiterBytes {
			waiting.Go(func() error { return b.Lease(greedy).Take(t.Context(), 30*mib) })
		}
		synctest.Wait()
		require.ErrorIs(t, b.Lease(greedy).Take(t.Context(), 30*mib), api.Overloaded)
		require.Zero(t, time.Since(began))

		require.ErrorIs(t, waiting.Wait(), api.Overloaded)
		require.Equal(t, maxWait, time.Since(began))
		require.Empty(t, b.waiters)
		require.Empty(t, b.waiting)
	})
}

func TestRequestsThatAllNeedMemoryTwiceAllFinish(t *testing.T) {
	for _, bytes := range []int{mib, 8 * mib, 30 * mib} {
		synctest.Test(t, func(t *testing.T) {
			b := newTestBudget()
			var requests errgroup.Group
			for _, l := range fill(b, greedy, bytes) {
				requests.Go(func() error {
					defer l.Release()
					defer time.Sleep(time.Millisecond)
					return l.Take(t.Context(), 2*bytes)
				})
			}
			require.NoError(t, requests.Wait(), bytes)
		})
	}
}

func TestRequestsLargerThanTheBudgetRunOneAtATime(t *testing.T) {
	b := newTestBudget()
	first := b.Lease(greedy)
	require.True(t, first.Exceeds(total))
	require.NoError(t, first.TryTake(2*total))
	require.ErrorIs(t, b.Lease(modest).TryTake(2*total), api.Overloaded)
	require.Zero(t, first.TakeSpare(mib))
	first.Release()
	require.NoError(t, b.Lease(modest).TryTake(2*total))
}

func TestSpareMemoryDriesUpFirstForThoseWhoHoldMost(t *testing.T) {
	b := newTestBudget()
	require.Equal(t, 8*mib, b.Lease(greedy).TakeSpare(8*mib))
	for range 1000 {
		b.Lease(greedy).TakeSpare(8 * mib)
	}
	require.LessOrEqual(t, b.Pressure(), 1.0/3)
	fill(b, greedy, mib)
	require.Zero(t, b.Lease(greedy).TakeSpare(mib))
	require.Equal(t, mib, b.Lease(modest).TakeSpare(mib))
}

func TestAPartEndsWithItsLease(t *testing.T) {
	b := newTestBudget()
	request := b.Lease(modest)
	part := From(With(context.Background(), request)).Part()
	require.NoError(t, part.TryTake(mib))
	require.Equal(t, mib, request.Held())
	request.Release()
	require.Error(t, part.Take(t.Context(), mib))
	part.Release()
	require.Zero(t, b.Pressure())
}

func TestTheLedgerAlwaysAddsUp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	b := newTestBudget()
	requests, parts := make([]*Lease, 40), make([]*Lease, 40)
	for range 20_000 {
		i, bytes := random.IntN(len(requests)), 1<<random.IntN(30)
		switch random.IntN(6) {
		case 0:
			requests[i].Release()
			requests[i] = b.Lease(uuid.UUID{byte(i % 3)})
		case 1:
			parts[i].Release()
			parts[i] = requests[i].Part()
		case 2:
			_ = requests[i].TryTake(bytes)
		case 3:
			_ = parts[i].TryTake(bytes)
		case 4:
			parts[i].TakeSpare(bytes)
		case 5:
			parts[i].Shrink(bytes)
		}
		var charged int64
		for _, request := range requests {
			charged += min(int64(request.Held()), b.ledger.most())
		}
		require.Equal(t, charged, b.ledger.used)
		require.LessOrEqual(t, charged, int64(total))
	}
	for _, request := range requests {
		request.Release()
	}
	require.Empty(t, b.ledger.accounts)
}

func TestTheOverdraftIsForARequestWithAllItsParts(t *testing.T) {
	lease := NewBudget("the test", "requests", 64<<20).Lease(uuid.Nil)
	require.NoError(t, lease.Take(t.Context(), MaxOverdraftBytes/2))
	require.True(t, lease.Part().MayEverTake(MaxOverdraftBytes/2))
	require.False(t, lease.Part().MayEverTake(MaxOverdraftBytes/2+1))
}
