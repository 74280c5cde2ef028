// Package gateway is the service that speaks the public protocol. It keeps no
// state, so any gateway serves any request.
package gateway

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog/schema"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/remote/rows"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admin"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admit"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/auth"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/observe"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/produce"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/prototype"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/query"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/console"
)

// Defaults for a Config.
const (
	DefaultMemoryBytes   = 512 << 20
	DefaultMaxCatalogAge = 24 * time.Hour
)

// Config says how to run a gateway.
type Config struct {
	process.Config
	Listen string
	// AdminKey is the bootstrap key, which may do everything.
	AdminKey string
	// OpenRoutes serves the prototype, metrics and cluster routes without a key.
	OpenRoutes bool
	// TLSCert and TLSKey, if set, are the PEM files for serving HTTPS. They are read
	// again as they change.
	TLSCert, TLSKey string
	// MemoryBytes is what requests in progress may hold between them.
	MemoryBytes int64
	// MaxCatalogAge is how long appends and reads go on while control is down.
	MaxCatalogAge time.Duration
}

// Run serves until ctx ends, and then finishes the requests in progress. It is
// ready once it has the catalog and storage answers.
func Run(ctx context.Context, cfg Config) error {
	cfg.Config = cfg.As("gateway")
	bootstrap, err := auth.NewBootstrap(cfg.AdminKey)
	if err != nil {
		return err
	}
	secure, err := publicTLS(cfg)
	if err != nil {
		return err
	}
	listener, err := process.Listen(cfg.Listen, "the gateway")
	if err != nil {
		return err
	}
	defer listener.Close()
	conn, err := cfg.ConnectBus()
	if err != nil {
		return err
	}
	defer conn.Close()

	// What requests rely on outlives ctx, until the last of them has finished.
	backing, release := context.WithCancel(context.WithoutCancel(ctx))
	defer release()
	parts, ctx := errgroup.WithContext(ctx)
	self := controlrpc.Member{Service: controlrpc.Gateway, Node: cfg.Name, URL: "http://" + process.Dialable(cfg.Listen)}
	if secure != nil {
		self.URL = "https://" + process.Dialable(cfg.Listen)
	}
	holds := &auth.Holds{}
	budget := admit.NewBudget(cmp.Or(cfg.MemoryBytes, DefaultMemoryBytes))
	var observer observe.Service
	catalog := catalogcache.New(conn, func() controlrpc.Member {
		member := self
		member.Usage = controlrpc.Usage{Work: uint64(observer.Demand.Requests.Load()), Fill: budget.Pressure()}
		return member
	}, holds.Review)
	router := feeds.NewRouter(backing, cfg.Identity, catalog.State)
	health := newHealth(ctx, cfg.Name, catalog, cmp.Or(cfg.MaxCatalogAge, DefaultMaxCatalogAge))
	observer = observe.Service{Node: cfg.Name, Bus: conn, Catalog: catalog, Router: router, Demand: observe.NewDemand(catalog)}
	if err := observer.Demand.Feeds.Share(backing, observer); err != nil {
		return err
	}
	queries := query.Service{Catalog: catalog, Router: rows.NewRouter(backing, cfg.Identity, catalog.State), Demand: query.NewDemand(catalog)}
	if err := queries.Demand.Share(backing, observer); err != nil {
		return err
	}
	routes := httpapi.API{
		Guard:      auth.Guard{Bootstrap: bootstrap, Catalog: catalog, Holds: holds},
		OpenRoutes: cfg.OpenRoutes,
		Budget:     budget,
		Admin:      admin.Service{Peers: admin.OverBus(conn), Catalog: catalog, Query: queries, Observe: observer},
		Observe:    observer,
		Produce:    produce.Service{Catalog: catalog, Schemas: &schema.Checker{}, Router: router, Budget: budget, Demand: observer.Demand, Hot: &produce.HotKeys{}},
		Consume:    consume.Service{Catalog: catalog, Router: router, Budget: budget, Demand: observer.Demand, Stopping: ctx},
		Query:      queries,
		Health:     health.report,
		Log:        cfg.Log,
	}
	routes.Tracer, routes.Produce.Tracer = cfg.Tracer, cfg.Tracer
	routes.Admin.Consume = routes.Consume
	watch(backing, cfg.Metrics, &routes)
	routes.Prototype = prototype.Service{Admin: routes.Admin, Produce: routes.Produce, Consume: routes.Consume}

	parts.Go(func() error { return catalog.Run(backing) })
	parts.Go(func() error { return routes.Produce.Hot.Run(backing, conn) })
	parts.Go(func() error {
		defer release()
		return serve(ctx, listener, secure, console.Beside(routes.Router()), cfg.Log)
	})
	if health.await(router) {
		cfg.Announce()
	}
	return parts.Wait()
}
