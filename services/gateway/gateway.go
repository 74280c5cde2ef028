// Package gateway is the service that speaks the public protocol. It keeps no
// state, so any gateway serves any request.
package gateway

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/process/connlimit"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/auth"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/console"
)

// ConsolePath is where every gateway serves the web console.
const ConsolePath = console.Path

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
	// PlainHTTP lets the gateway listen off loopback without TLS.
	PlainHTTP bool
	// AllowedHosts, if set, are the only names that the gateway answers to, besides those that no web page can have.
	AllowedHosts []string
	// PerProcess is how many gateways share this process's file limit, if more than one.
	PerProcess int
	// MemoryBytes is what requests in progress may hold between them. It defaults to DefaultMemoryBytes, or to
	// half of Memory if that is less.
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
	listener = connlimit.Listener(listener, connlimit.Clients(max(cfg.PerProcess, 1)))
	defer listener.Close()
	onLoopback := process.IsLoopback(listener.Addr().String())
	if err := cfg.checkPlainHTTP(onLoopback); err != nil {
		return err
	}
	conn, err := cfg.ConnectBus()
	if err != nil {
		return err
	}
	defer conn.Close()

	// What requests rely on outlives ctx, until the last of them has finished.
	backing, release := context.WithCancel(context.WithoutCancel(ctx))
	defer release()
	parts, ctx := errgroup.WithContext(ctx)
	scheme := "http://"
	if secure != nil {
		scheme = "https://"
	}
	gateway, err := core.New(backing, core.Config{
		Config:        cfg.Config,
		Bus:           conn,
		URL:           scheme + process.Dialable(cfg.Listen),
		Bootstrap:     bootstrap,
		AllowGuests:   cfg.OpenRoutes,
		MemoryBytes:   cmp.Or(cfg.MemoryBytes, cfg.Memory.Size(DefaultMemoryBytes, 50)),
		MaxCatalogAge: cmp.Or(cfg.MaxCatalogAge, DefaultMaxCatalogAge),
		Stopping:      ctx,
	})
	if err != nil {
		return err
	}
	routes := httpapi.API{Core: gateway, Log: cfg.Log, Metrics: cfg.Metrics, Tracer: cfg.Tracer}

	parts.Go(func() error { return gateway.Run(backing) })
	parts.Go(func() error {
		defer release()
		return serve(ctx, listener, secure, cfg.guardFromWebPages(onLoopback, console.Beside(routes.Router())), cfg.Log)
	})
	if gateway.AwaitReady() {
		cfg.Announce()
	}
	return parts.Wait()
}
