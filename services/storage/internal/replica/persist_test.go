package replica

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestManyBusyRangesLeaveARestartNoMoreToReplayThanAFew(t *testing.T) {
	r := &replica{set: NewSet(Config{Limits: DefaultLimits()}), writes: writeState{entries: 4, bytes: 1 << 20}}
	r.set.awake = make([]*replica, 10)
	require.False(t, r.checkpointDue())
	r.set.awake = make([]*replica, 1000)
	require.True(t, r.checkpointDue())
}
