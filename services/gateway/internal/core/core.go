// Package core is everything that a gateway does, apart from speaking a protocol. A
// front door, such as httpapi, decodes a request, calls core, and encodes the answer:
//
//	principal, err := gateway.Authenticate(ctx, secret) // for each request, or once for a connection
//	request, err := gateway.Begin(principal)
//	defer request.End() // once the answer has been written
//	page, err := request.Fetch(ctx, api.Fetch{Feed: "shop.orders"})
//
// The operations are the methods of Request, so none can be reached without a Principal.
// Each checks that Principal's rights as they are when it is called, and takes its memory
// from the gateway's budget. One that waits or streams ends as soon as the right does.
// A failure is an *api.Error, or else a fault of the gateway's own.
//
// The packages below core do the work, and most of them check nothing. No front door may
// import them.
package core

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog/schema"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/remote/rows"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admin"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/auth"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/fair"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/observe"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/produce"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/prototype"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/query"
)

// Config says how to make a Core.
type Config struct {
	process.Config
	Bus rpc.Bus
	// URL is where clients reach this gateway.
	URL       string
	Bootstrap auth.Bootstrap
	// AllowGuests opens a few operations to callers without a key. See Core.Guest.
	AllowGuests bool
	// MemoryBytes is what requests in progress may hold between them.
	MemoryBytes int64
	// MaxCatalogAge is how long requests are served while control is down.
	MaxCatalogAge time.Duration
	// Stopping ends when the gateway begins to shut down. New requests are then
	// refused, and long polls and streams end early.
	Stopping context.Context
}

// Core is one gateway's operations, which all its front doors share. It is safe for concurrent use.
type Core struct {
	cfg     Config
	catalog mirror
	guard   auth.Guard
	holds   auth.Holds
	budget  *memory.Budget
	quotas  *quota.Limiter
	// rowSizes is how quotas measures StateStores and Indexes.
	rowSizes quota.Rows
	// starting is what the gateway is still waiting for, or nil.
	starting atomic.Pointer[api.Error]

	admin     admin.Service
	consume   consume.Service
	observe   observe.Service
	produce   produce.Service
	prototype prototype.Service
	query     query.Service
}

// mirror is what a Core needs of a catalogcache.Mirror.
type mirror interface {
	catalogcache.Source
	Loaded() bool
	Age() time.Duration
	Run(ctx context.Context) error
}

// New makes a Core, which serves once Run has begun and AwaitReady has returned.
// Its connections to other services last until ctx ends, so ctx must outlive the
// last request.
func New(ctx context.Context, cfg Config) (*Core, error) {
	c := &Core{cfg: cfg, budget: memory.NewBudget("the gateway", "requests", cfg.MemoryBytes)}
	c.waitingFor("control has not answered yet")

	mirror := catalogcache.New(cfg.Bus, c.heartbeat, c.holds.Review)
	mirror.RelayThrough(mesh.NewClient(ctx, cfg.Identity))
	feedRouter := feeds.NewRouter(ctx, cfg.Identity, mirror.State)
	rowRouter := rows.NewRouter(mesh.NewClient(ctx, cfg.Identity), mirror.State)
	demand := observe.NewDemand(mirror)

	turns := fair.NewTurns(runtime.GOMAXPROCS(0))

	c.catalog = mirror
	c.quotas, c.rowSizes = quota.NewLimiter(mirror.State), rowRouter
	c.guard = auth.Guard{Bootstrap: cfg.Bootstrap, Catalog: mirror}
	c.observe = observe.Service{Node: cfg.Name, Bus: cfg.Bus, Catalog: mirror, Router: feedRouter, Demand: demand}
	c.query = query.Service{
		Catalog: mirror, Router: query.WithQuotas(fairRows{rowRouter, turns}, c.quotas),
		Demand: query.NewDemand(mirror),
	}
	c.consume = consume.Service{
		Catalog: mirror, Router: fairFeeds{feedRouter, turns}, Demand: demand, Stopping: cfg.Stopping,
		Quotas: c.quotas,
	}
	c.produce = produce.Service{
		Catalog: mirror, Router: feedRouter, Budget: c.budget, Demand: demand,
		Schemas: &schema.Checker{}, Hot: &produce.HotKeys{}, Committed: appendTimer(cfg.Metrics), Tracer: cfg.Tracer,
		Quotas: c.quotas, Turns: turns,
	}
	c.admin = admin.Service{
		Peers: fairPeers{admin.OverBus(cfg.Bus), turns}, Quotas: c.quotas,
		Catalog: mirror, Observe: c.observe, Consume: c.consume, Query: c.query,
	}
	c.prototype = prototype.Service{Catalog: mirror, Admin: c.admin, Produce: c.produce, Consume: c.consume}

	if err := demand.Feeds.Share(ctx, c.observe); err != nil {
		return nil, err
	}
	if err := c.query.Demand.Share(ctx, c.observe); err != nil {
		return nil, err
	}
	c.exportMetrics(ctx)
	return c, nil
}

// Run keeps the catalog, the hot keys and the quotas current until ctx ends, or one of them fails.
func (c *Core) Run(ctx context.Context) error {
	loops, ctx := errgroup.WithContext(ctx)
	loops.Go(func() error { return c.catalog.Run(ctx) })
	loops.Go(func() error { return c.produce.Hot.Run(ctx, c.cfg.Bus) })
	loops.Go(func() error { return c.quotas.Run(ctx, c.cfg.Bus, c.rowSizes) })
	return loops.Wait()
}

// heartbeat is what control is told of this gateway.
func (c *Core) heartbeat() controlrpc.Member {
	usage := controlrpc.Usage{Work: uint64(c.observe.Demand.Requests.Load()), Fill: c.budget.Pressure()}
	return controlrpc.Member{
		Service: controlrpc.Gateway, Node: c.cfg.Name, URL: c.cfg.URL, Usage: usage, MaxCatalogAge: c.cfg.MaxCatalogAge,
	}
}
