package produce

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestFeedbackFollowsTheWorseOfMemoryAndWaiting(t *testing.T) {
	for _, c := range []struct {
		memory              float64
		waited              time.Duration
		hot                 bool
		pressure            float64
		count, bytes, retry int
	}{
		{0, time.Millisecond, false, 0, 100, 1 << 20, 0},
		{0.75, 100 * time.Millisecond, false, 0.75, 100, 1 << 20, 0},
		{0.1, 800 * time.Millisecond, false, 0.8, 16, 256 << 10, 0},
		{0.95, 0, false, 0.95, 16, 256 << 10, 50},
		{0, time.Minute, false, 1, 16, 256 << 10, 50},
		{0, 0, true, 0, 8, 64 << 10, 25},
		{1, 0, true, 1, 8, 64 << 10, 50},
	} {
		require.Equal(t, api.Feedback{
			RecommendedBatchCount: c.count, RecommendedBatchBytes: c.bytes, Pressure: c.pressure,
			RetryAfterMillis: c.retry, MaxFrameBytes: api.MaxRecordBytes, HotKey: c.hot,
		}, advise(pressureOf(c.memory, c.waited), c.hot), "%+v", c)
	}
}

func TestABatchGetsTheMostCautiousAdviceOfItsRecords(t *testing.T) {
	results := []api.AppendResult{
		{Feedback: advise(0.95, false)}, {Feedback: advise(0, true)}, {Feedback: advise(0, false)},
	}
	require.Equal(t, advise(0.95, true), BatchFeedback(results))
}
