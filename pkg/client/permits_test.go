package client

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

type waiter chan permit

func (t waiter) usePermit(given permit) { t <- given }

func TestPermitsGoInOrderAndThoseThatAreNeverGivenBackExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var line permits
		var held []permit
		takeAll := func(n int) {
			for range n {
				given, now := line.take(nil)
				require.True(t, now)
				held = append(held, given)
			}
		}
		join := func() waiter {
			w := make(waiter, 1)
			_, now := line.take(w)
			require.False(t, now)
			return w
		}
		takeAll(maxPermits)
		first, second := join(), join()
		line.giveBack(permit{})
		line.giveBack(held[0])
		synctest.Wait()
		require.Len(t, first, 1)
		require.Empty(t, second)

		began := time.Now()
		<-second
		require.Equal(t, permitTTL, time.Since(began))
		line.giveBack(held[1]) // which has expired, and makes no more room
		takeAll(maxPermits - 1)
		<-join()
	})
}
