package cli

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestABacklogIsClearedThoughWritesGoOn(t *testing.T) {
	running := func(consumed, lag uint64) api.PipeProgress {
		return api.PipeProgress{State: api.PipeRunning, Lag: &lag, Counts: &api.PipeCounts{Consumed: consumed}}
	}
	var b backlog
	require.False(t, b.isCleared(api.PipeProgress{State: api.PipeStarting, Lag: new(uint64(0))}, time.Now()))
	require.False(t, b.isCleared(running(10, 90), time.Now()))
	require.False(t, b.isCleared(running(99, 40), time.Now()))
	require.True(t, b.isCleared(running(100, 40), time.Now()))
}
