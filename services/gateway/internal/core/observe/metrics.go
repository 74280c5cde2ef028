package observe

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
)

var (
	inFlight = metrics.Gauge("whitewater_gateway_requests_in_flight",
		"The requests in progress, streams and long polls among them")
	appendedRecords = metrics.Counter("whitewater_gateway_appended_records_total",
		"The records that the gateway has acknowledged")
	appendedBytes = metrics.Counter("whitewater_gateway_appended_bytes_total",
		"The size of the records that the gateway has acknowledged")
	readRecords = metrics.Counter("whitewater_gateway_read_records_total",
		"The records that the gateway has sent to readers and members")
)

// Watch shows the counters until ctx ends.
func (d *Demand) Watch(ctx context.Context, m metrics.Meter) {
	m.Watch(ctx, func(_ context.Context, s metrics.Scrape) {
		s.Put(inFlight, float64(d.InFlight.Load()))
		s.Put(appendedRecords, float64(d.appends.Load()))
		s.Put(appendedBytes, float64(d.appendBytes.Load()))
		s.Put(readRecords, float64(d.recordsRead.Load()))
	}, inFlight, appendedRecords, appendedBytes, readRecords)
}
