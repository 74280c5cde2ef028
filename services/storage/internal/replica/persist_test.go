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

func TestAReplicaStaysHiddenUntilItsLastSnapshotIsOnDisk(t *testing.T) {
	s, row := thirdFounder()
	s.Written(len(s.Drain().Writes))
	for range 2 {
		s.byRange[row.ID].reload(Write{})
	}
	require.Len(t, s.Drain().Writes, 2)
	s.Written(1)
	_, err := s.Readable(row.ID, 0)
	require.ErrorContains(t, err, "still catching up")
	s.Written(1)
	_, err = s.Readable(row.ID, 0)
	require.NoError(t, err)
}
