package fair

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

// served has each key keep so many calls going to a service that takes 32 at a time, for 10 ms each, in the order of
// their coming. It gives how many of each key's were served in ten of synctest's seconds, of the 32,000 that can be.
func served(t *testing.T, turns *Turns, callers ...int) (counts []int64) {
	service := make(chan struct{}, 32)
	done := make([]atomic.Int64, len(callers))
	began := time.Now()
	var running sync.WaitGroup
	for i, n := range callers {
		ctx := WithKey(t.Context(), uuid.New())
		for range n {
			running.Go(func() {
				for time.Since(began) < 10*time.Second {
					turn := turns.Take(ctx, 0)
					service <- struct{}{}
					time.Sleep(10 * time.Millisecond)
					<-service
					turn.End()
					done[i].Add(1)
				}
			})
		}
	}
	running.Wait()
	for i := range done {
		counts = append(counts, done[i].Load())
	}
	return counts
}

func TestGreedyKeysLeaveAnotherItsShare(t *testing.T) {
	for _, callers := range [][]int{{32, 1000}, {32, 1000, 500}} {
		synctest.Test(t, func(t *testing.T) {
			turns := NewTurns(1)
			counts := served(t, turns, callers...)
			require.InEpsilon(t, 32_000/len(callers), counts[0], 0.15, "%v", counts)
			require.InEpsilon(t, 32_000/len(callers), counts[1], 0.15, "%v", counts)
			require.Zero(t, turns.window.used)
			require.Empty(t, turns.window.held)
			require.Empty(t, turns.window.lines)
		})
	}
}

// waitFor takes a turn and keeps it, and says how long that took.
func waitFor(ctx context.Context, turns *Turns, bytes int) time.Duration {
	began := time.Now()
	turns.Take(ctx, bytes)
	return time.Since(began)
}

func TestAKeyThatIsAloneNeverWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := NewTurns(1)
		earlier := turns.Take(WithKey(t.Context(), uuid.New()), 0)
		earlier.End()
		earlier.End()
		time.Sleep(activeFor)

		alone := WithKey(t.Context(), uuid.New())
		for range 1000 {
			require.Zero(t, waitFor(alone, turns, 1<<20))
		}
	})
}

func TestStuckCallsDelayOnlyTheirOwnKeyAndNotForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := NewTurns(1)
		stuck, other := WithKey(t.Context(), uuid.New()), WithKey(t.Context(), uuid.New())
		require.Zero(t, waitFor(stuck, turns, 100*windowBytesPerCore))
		for range 32 / reserveRatio {
			require.Zero(t, waitFor(other, turns, 0))
		}
		require.Zero(t, waitFor(t.Context(), turns, 0), "the gateway's own calls take no turn")
		require.Equal(t, maxWait, waitFor(stuck, turns, 0))
	})
}
