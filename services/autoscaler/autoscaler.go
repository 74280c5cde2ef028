// Package autoscaler is the service that adds and removes instances of the others,
// slowly. It is the only one with any right on the platform. It holds no data and
// speaks only to the bus: control keeps its place for it.
package autoscaler

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
)

// Run scales until ctx ends. It is ready once control and the platform have answered.
func Run(ctx context.Context, cfg Config) error {
	cfg.Config = cfg.As("autoscaler")
	if err := cfg.check(); err != nil {
		return err
	}
	driver, err := cfg.driver()
	if err != nil {
		return err
	}
	conn, err := cfg.ConnectBus()
	if err != nil {
		return err
	}
	defer conn.Close()

	announce := sync.OnceFunc(cfg.Announce)
	scalers, ctx := errgroup.WithContext(ctx)
	for _, service := range cfg.Services {
		s := &scaler{
			Config:   cfg,
			service:  controlrpc.Service(service),
			rules:    cfg.rules(service),
			driver:   driver,
			bus:      conn,
			announce: announce,
			gauges:   newGauges(ctx, cfg.Metrics, service),
		}
		s.Log = cfg.Log.With("scaling", service)
		scalers.Go(func() error { return s.run(ctx) })
	}
	return scalers.Wait()
}
