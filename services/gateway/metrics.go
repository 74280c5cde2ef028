package gateway

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/observe"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi"
)

var (
	memoryUsed = metrics.Gauge("whitewater_gateway_memory_used_ratio", "How much of the memory for requests is held; at 1 they get 503")
	catalogAge = metrics.Gauge("whitewater_gateway_catalog_age_seconds", "The time since control last answered")
)

// watch shows the gateway's figures until ctx ends. Call it before the routes are served.
func watch(ctx context.Context, m metrics.Meter, routes *httpapi.API) {
	mirror := routes.Observe.Catalog
	routes.Metrics = m
	routes.Produce.Committed = m.Timer("whitewater_gateway_append_seconds", "The time from handing storage a batch to its commit, on either path")
	routes.Observe.Demand.Watch(ctx, m)
	m.Watch(ctx, func(_ context.Context, s metrics.Sheet) {
		if s.Put(memoryUsed, routes.Budget.Pressure()); mirror.Loaded() {
			s.Put(catalogAge, mirror.Age().Seconds())
		}
	}, memoryUsed, catalogAge)
	observe.WatchConsumers(ctx, m, observe.MonitorSources{Catalog: mirror.State, Examinations: routes.Consume.Examinations, Pipes: routes.Admin.PipeReports})
}
