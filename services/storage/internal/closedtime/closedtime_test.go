package closedtime

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

func TestNothingIsStampedAtAClosedTimeEvenByTheNextOwner(t *testing.T) {
	const slowClock, closed = 50, 1000
	owner := NewStamper(100, 0)
	ceiling := owner.Close(closed, slowClock)
	require.GreaterOrEqual(t, ceiling, order.Stamp(closed))
	owner.Raised(ceiling)
	require.Equal(t, order.Stamp(closed+1), owner.Next(slowClock))
	require.Zero(t, owner.Close(closed+1, slowClock), "the ceiling covers this too")

	successor := NewStamper(100, ceiling)
	require.Greater(t, successor.Next(slowClock), ceiling)
}

func TestOneWrongClockMovesNothing(t *testing.T) {
	const truth = order.Stamp(1e18)
	self, a, b := uuid.UUID{1}, uuid.UUID{2}, uuid.UUID{3}
	for _, fault := range []time.Duration{time.Hour, -time.Hour} {
		var clock Clock
		clock.Observe(self, truth.Add(fault), 0)
		clock.Observe(a, truth, 0)
		require.LessOrEqual(t, clock.Now(0), truth, "of two clocks, the later one is never believed")
		clock.Observe(b, truth, 0)
		require.Equal(t, truth.Add(time.Second), clock.Now(time.Second))

		clock.Forget(b)
		clock.Observe(self, truth.Add(2*fault), 0)
		require.Equal(t, truth, clock.Now(0), "with one peer left")
		clock.Forget(a)
		clock.Observe(self, truth.Add(3*fault), 0)
		require.Equal(t, truth, clock.Now(0), "alone")
	}
}

func TestALateReadingOfALevelClockSteersNothing(t *testing.T) {
	own := order.Stamp(time.Hour)
	require.Equal(t, own, Reading(own.Add(-20*time.Millisecond), own))
	require.Equal(t, own.Add(time.Minute), Reading(own.Add(time.Minute), own))
}
