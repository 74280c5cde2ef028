package autoscaler

import (
	"context"
	"sync/atomic"

	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
	"github.com/whitewater-go/whitewater/services/autoscaler/internal/plan"
)

var (
	pressure  = metrics.Gauge("whitewater_autoscaler_pressure", "A service's pressure at the last sample")
	instances = metrics.Gauge("whitewater_autoscaler_instances", "How many instances of a service the platform has")
)

// gauges show one scaler's samples.
type gauges struct {
	scaling string
	samples metrics.EventCounter
	last    atomic.Pointer[plan.View]
}

func newGauges(ctx context.Context, m metrics.Meter, scaling string) *gauges {
	samples := m.EventCounter("whitewater_autoscaler_samples_total",
		"Samples, by the action that was decided, or as failed")
	g := &gauges{scaling: scaling, samples: samples}
	m.Watch(ctx, func(_ context.Context, s metrics.Scrape) {
		view := g.last.Load()
		if view == nil {
			return
		}
		s.Put(instances, float64(view.Size), "scaling", scaling)
		if view.Measured {
			s.Put(pressure, view.Pressure, "scaling", scaling)
		}
	}, pressure, instances)
	return g
}

func (g *gauges) decided(view plan.View, action plan.Action) {
	g.last.Store(&view)
	g.samples.Add("scaling", g.scaling, "outcome", string(action))
}

func (g *gauges) failed() { g.samples.Add("scaling", g.scaling, "outcome", "failed") }
