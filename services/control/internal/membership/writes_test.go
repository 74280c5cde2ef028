package membership

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

func TestAnOldCopyNeverComesToHoldWhatItLost(t *testing.T) {
	run := func(p WriteHistory, writes int) WriteHistory {
		id := uuid.New()
		for range writes {
			p = p.Next(id)
		}
		return p
	}
	copied := run(WriteHistory{}, 3)
	sameRun := copied.Next(copied.Mark().Run)
	nextRun := run(sameRun, 2)
	for _, mark := range []Mark{{}, copied.Mark(), sameRun.Mark(), nextRun.Mark()} {
		require.True(t, nextRun.Holds(mark))
	}
	for _, restored := range []WriteHistory{copied, run(copied, 1), run(run(copied, 2), 50)} {
		require.True(t, restored.Holds(copied.Mark()))
		require.False(t, restored.Holds(sameRun.Mark()))
		require.False(t, restored.Holds(nextRun.Mark()))
	}

	restarted := nextRun
	for range 2 * maxRuns {
		restarted = run(restarted, 1)
	}
	require.Len(t, restarted.Runs, maxRuns)
	require.True(t, restarted.Holds(copied.Mark()), "a peer that was long away accuses nobody")
}
