package host

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

func TestAppendsStopBeforeReplicationDoes(t *testing.T) {
	const minFree = 100
	for free, want := range map[uint64]replica.Space{
		100: replica.SpaceOK,
		99:  replica.SpaceLow,
		50:  replica.SpaceLow,
		49:  replica.SpaceExhausted,
	} {
		require.Equal(t, want, spaceLevel(free, minFree), "with %d bytes free", free)
	}
}

func TestSpaceIsCheckedMoreOftenAsItRunsOut(t *testing.T) {
	const gib = 1 << 30
	for free, want := range map[uint64]time.Duration{
		0:          pollInterval,
		gib:        pollInterval,
		3 * gib:    250 * time.Millisecond,
		1000 * gib: maxSpaceInterval,
	} {
		require.Equal(t, want, spaceCheckInterval(free, gib), "with %d bytes free", free)
	}
}
