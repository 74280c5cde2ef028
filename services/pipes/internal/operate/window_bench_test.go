package operate

import (
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// BenchmarkTotals gives each Step as many records of 100 bytes as one Take has, in 1,000 groups.
func BenchmarkTotals(b *testing.B) {
	const records = 32 << 10
	var builder batch.Builder
	for n := range records {
		group := n % 1000
		payload := fmt.Appendf(nil, `{"group":%3d,"total":%d.99,"note":"%063d"}`, group, 10+n%17, group)
		builder.Add(batch.Record{Content: api.Content{Key: fmt.Append(nil, group), Payload: payload}}, uint32(n))
	}
	content := builder.Finish()
	for name, clauses := range map[string]string{
		"window":    "WINDOW 1m BY JSON group SUM JSON total",
		"watermark": "WINDOW 1m WATERMARK 1m BY JSON group SUM JSON total",
		"compute": "WINDOW 1m BY g = JSON group " +
			"COMPUTE n = COUNT, s = SUM JSON total, m = MAX JSON total, d = DISTINCT JSON note",
	} {
		b.Run(name, func(b *testing.B) {
			commands, err := wcl.Parse("CREATE PIPE a.p FROM FEED a.f " + clauses)
			require.NoError(b, err)
			chain, err := NewChain(commands[0].(api.DefinePipe).Operation.WithDefaults(), false)
			require.NoError(b, err)
			run := &Run{Feed: sourceFeed, Stamped: batch.Stamped{First: order.Stamp(1e18), Batch: content}}
			inputs := run.Inputs()
			var at journal.Checkpoint
			for b.Loop() {
				step := NewStep(at, Setting{Sources: []uuid.UUID{sourceFeed}})
				chain.Apply(step, inputs, 0)
				at = step.Finish().Checkpoint
				run.First, run.Base = run.First+records, run.Base+records
			}
			require.Equal(b, at.Counts.Consumed, at.Counts.Used)
			b.ReportMetric(float64(at.Counts.Used)/b.Elapsed().Seconds(), "records/s")
		})
	}
}
