package client

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

type taker chan turn

func (t taker) useTurn(given turn) { t <- given }

func TestTurnsGoInOrderAndThoseThatAreNeverGivenBackLapse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var line turns
		var held []turn
		takeAll := func(n int) {
			for range n {
				given, now := line.take(nil)
				require.True(t, now)
				held = append(held, given)
			}
		}
		join := func() taker {
			waiter := make(taker, 1)
			_, now := line.take(waiter)
			require.False(t, now)
			return waiter
		}
		takeAll(maxTurns)
		first, second := join(), join()
		line.giveBack(turn{})
		line.giveBack(held[0])
		synctest.Wait()
		require.Len(t, first, 1)
		require.Empty(t, second)

		began := time.Now()
		<-second
		require.Equal(t, turnLapse, time.Since(began))
		line.giveBack(held[1]) // which has lapsed, and makes no more room
		takeAll(maxTurns - 1)
		<-join()
	})
}
