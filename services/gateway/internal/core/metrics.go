package core

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/observe"
)

var (
	memoryUsed = metrics.Gauge("whitewater_gateway_memory_used_ratio",
		"How much of the memory for requests is held; at 1 they get 503")
	catalogAge = metrics.Gauge("whitewater_gateway_catalog_age_seconds", "The time since control last answered")
)

func appendTimer(m metrics.Meter) metrics.Timer {
	return m.Timer("whitewater_gateway_append_seconds",
		"The time from handing storage a batch to its commit, on either path")
}

// exportMetrics shows the gateway's figures until ctx ends.
func (c *Core) exportMetrics(ctx context.Context) {
	meter := c.cfg.Metrics
	c.observe.Demand.Watch(ctx, meter)
	meter.Watch(ctx, func(_ context.Context, s metrics.Scrape) {
		s.Put(memoryUsed, c.budget.Pressure())
		if c.catalog.Loaded() {
			s.Put(catalogAge, c.catalog.Age().Seconds())
		}
	}, memoryUsed, catalogAge)
	meter.Watch(ctx, c.showQuotas, quotaUsed)
	observe.WatchConsumers(ctx, meter, observe.MonitorSources{
		Catalog: c.catalog.State, Examinations: c.consume.Examinations, Pipes: c.admin.PipeReports,
	})
}
