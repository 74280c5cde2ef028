package pipes

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
	"github.com/whitewater-go/whitewater/pkg/api"
)

var (
	leaseCount = metrics.Gauge("whitewater_pipes_leases",
		"The Pipes that the worker runs")
	consumed = metrics.Counter("whitewater_pipe_consumed_records_total",
		"The records that a Pipe has read, for the ten busiest")
	written = metrics.Counter("whitewater_pipe_written_records_total",
		"The records that a Pipe has written, for the ten busiest")
	skipped = metrics.Counter("whitewater_pipe_skipped_records_total",
		"The times that a Pipe has rejected a record or a result, for the ten worst")
	quarantined = metrics.Counter("whitewater_pipe_quarantined_records_total",
		"The records that a Pipe has sent to its quarantine Feed, for the ten worst")
	busySeconds = metrics.Counter("whitewater_pipe_busy_seconds_total",
		"The time that a Pipe has spent on batches, for the ten busiest")
)

func totalsOf(counts api.PipeCounts, t api.PipeTelemetry) map[metrics.Family]float64 {
	return map[metrics.Family]float64{
		consumed:    float64(counts.Consumed),
		written:     float64(counts.Written),
		quarantined: float64(counts.Quarantined),
		skipped:     float64(counts.Rejected + counts.RejectedResults + counts.Retried),
		busySeconds: time.Duration(t.DriveWallNanos).Seconds(),
	}
}

// watch shows the work of this worker's Pipes. Gateways show how Pipes stand, since one may have no worker.
func (w *worker) watch(ctx context.Context, m metrics.Meter) {
	busiest := map[metrics.Family]*metrics.Busiest{
		consumed: {}, written: {}, skipped: {}, quarantined: {}, busySeconds: {},
	}
	m.Watch(ctx, func(_ context.Context, s metrics.Scrape) {
		reports := w.reports()
		totals := map[metrics.Family][]metrics.Sample{}
		s.Put(leaseCount, float64(len(reports)))
		for id, report := range reports {
			if pipe, _ := w.deps.Catalog.State().Pipes.Get(id); report.Counts != nil && !pipe.Dropped {
				for f, total := range totalsOf(*report.Counts, report.Telemetry) {
					totals[f] = append(totals[f], metrics.Sample{Name: pipe.Name, Value: total})
				}
			}
		}
		for f, b := range busiest {
			s.PutNamed(f, "pipe", b.Pick(totals[f]))
		}
	}, leaseCount, consumed, written, skipped, quarantined, busySeconds)
}

func (w *worker) reports() map[uuid.UUID]pipesrpc.PipeReport {
	w.mu.Lock()
	defer w.mu.Unlock()
	reports := make(map[uuid.UUID]pipesrpc.PipeReport, len(w.leases))
	for id, l := range w.leases {
		reports[id] = l.Report()
	}
	return reports
}
