// Package process holds what every service needs in order to start, say that it is
// ready, and stop.
package process

import (
	"context"
	"log/slog"
	"time"

	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
)

// Config is the part of its configuration that every service shares.
type Config struct {
	// Name is the node's, and stays the same across restarts.
	Name     string
	Identity *mesh.Identity
	// Voters are the control services. The bus is reached through them.
	Voters []Voter
	Log    *slog.Logger
	// Memory is what the service may use in all. Its budgets and caches are sized by it.
	Memory memory.Limit
	// Ready, if set, is called when the service can do its job, and again if it
	// has had to start afresh.
	Ready func()
	// Health, if set, is what the platform's probes are answered from.
	Health *Health
	// Metrics, if set, makes the instruments that Prometheus scrapes.
	Metrics metrics.Meter
	// Traces, if set, is where spans go.
	Traces tracing.Providers

	// Service and Tracer are set by As.
	Service string
	Tracer  tracing.Tracer
}

// As returns the Config of one of the node's services, which reports under that name.
func (c Config) As(service string) Config {
	c.Service = service
	c.Log = c.Log.With("service", service)
	if c.Traces != nil {
		c.Tracer = tracing.New(c.Traces(service, c.Name))
	}
	return c
}

// Announce says that the service is ready.
func (c Config) Announce() {
	c.Log.Info("ready")
	if c.Health != nil {
		c.Health.ready.Store(true)
	}
	if c.Ready != nil {
		c.Ready()
	}
}

// Withdraw says that the service is no longer ready, as when it starts afresh.
func (c Config) Withdraw() {
	if c.Health != nil {
		c.Health.ready.Store(false)
	}
}

// BlockReadiness gives probes a reason why the service is not ready, whatever it has announced. Empty takes it back.
func (c Config) BlockReadiness(why string) {
	if c.Health != nil {
		c.Health.blockedBy.Store(&why)
	}
}

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
