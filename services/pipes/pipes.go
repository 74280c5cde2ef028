// Package pipes is the service that runs Pipes. A worker keeps nothing of its own: control
// leases it Pipes, and all that it knows of each comes from that Pipe's journal.
package pipes

import (
	"context"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog/schema"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/remote/rows"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/runner"
)

// Config says how to run a worker. It listens on no port.
type Config struct {
	process.Config
}

// Run serves until ctx ends. It is ready once control has heard of it. Stopping needs no care:
// other workers go on from the journals.
func Run(ctx context.Context, cfg Config) error {
	cfg.Config = cfg.As("pipes")
	conn, err := cfg.ConnectBus()
	if err != nil {
		return err
	}
	defer conn.Close()
	parts, ctx := errgroup.WithContext(ctx)
	self := controlrpc.Member{Service: controlrpc.Pipes, Node: cfg.Name}
	catalog := catalogcache.New(conn, func() controlrpc.Member { return self }, nil)
	quotas := quota.NewLimiter(catalog.State)
	rowRouter := rows.NewRouter(mesh.NewClient(ctx, cfg.Identity), catalog.State)
	w := &worker{name: cfg.Name, leases: map[uuid.UUID]lease{}, deps: runner.Dependencies{
		Catalog: catalog, Schemas: &schema.Checker{}, Log: cfg.Log, Tracer: cfg.Tracer,
		Pages:    memory.NewBudget("the pipes worker", "records", cfg.Memory.Size(1<<30, 35)),
		Decoding: memory.NewBudget("the pipes worker", "decoding", cfg.Memory.Size(512<<20, 25)),
		Feeds:    feeds.NewRouter(ctx, cfg.Identity, catalog.State),
		Rows:     rowRouter, Quotas: quotas, Control: control{conn},
	}}
	if err := pipesrpc.PipeReports(cfg.Name).Serve(ctx, conn, w.report); err != nil {
		return err
	}
	w.watch(ctx, cfg.Metrics)
	parts.Go(func() error { return catalog.Run(ctx) })
	parts.Go(func() error { return quotas.Run(ctx, conn, rowRouter) })
	parts.Go(func() error { return w.run(ctx, sync.OnceFunc(cfg.Announce)) })
	return parts.Wait()
}

// control sends commands in the Riverbed's own name.
type control struct{ conn *bus.Conn }

func (c control) Execute(ctx context.Context, command api.Command) error {
	statement := controlrpc.Statement{RequestID: uuid.New(), Command: api.Tagged{Command: command}}
	_, err := bus.AskControl(ctx, c.conn, controlrpc.Execute, statement)
	return err
}
