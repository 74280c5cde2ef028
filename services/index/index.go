// Package index is the service that keeps StateStores and Indexes: rows computed from
// Feeds, in one Badger database.
package index

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/services/index/internal/host"
	"github.com/whitewater-go/whitewater/services/index/internal/rowstore"
)

// Defaults for a Config.
const (
	DefaultMinFreeBytes  = 512 << 20
	DefaultScrubInterval = time.Hour
	DefaultTrimGrace     = 2 * time.Minute
	DefaultReplaceAfter  = 10 * time.Minute
)

// Config says how to run an index node.
type Config struct {
	process.Config
	Dir string
	// Listen is the address to serve on, and Advertise the one that others dial.
	// Advertise defaults to Listen.
	Listen, Advertise string
	// MinFreeBytes is the free disk space below which the node takes no more rows.
	MinFreeBytes uint64
	// ScrubInterval is the pause between checks of everything stored.
	ScrubInterval time.Duration
	// TrimGrace is how long a journal is kept for a copy that has stopped following it.
	TrimGrace time.Duration
	// ReplaceAfter this much silence, a node's copies go to other nodes, if three are left.
	ReplaceAfter time.Duration
}

// Run serves until ctx ends. It is ready once it has registered.
//
// A database that turns out to be damaged is set aside, and the node refills from its peers.
func Run(ctx context.Context, cfg Config) error {
	cfg.Config = cfg.As("index")
	cfg.Advertise = cmp.Or(cfg.Advertise, process.Dialable(cfg.Listen))
	return cfg.RunStateful(ctx, process.Stateful{
		Dir:    cfg.Dir,
		Listen: cfg.Listen,
		Run:    func(held process.Resources) error { return run(ctx, cfg, held) },
	})
}

func run(ctx context.Context, cfg Config, held process.Resources) error {
	var store *rowstore.Store
	var labels []rowstore.Label
	err := held.Dir.Open(func(fresh bool) (err error) {
		store, labels, err = rowstore.Open(held.Dir, fresh)
		return err
	})
	if err != nil {
		return err
	}

	parts, ctx := errgroup.WithContext(ctx)
	var mirrored *catalogcache.Mirror
	copies := host.New(ctx, host.Config{
		Name: cfg.Name, Dir: held.Dir, Store: store, Identity: cfg.Identity, Log: cfg.Log, Tracer: cfg.Tracer,
		Memory:        cfg.Memory,
		MinFreeBytes:  cmp.Or(cfg.MinFreeBytes, DefaultMinFreeBytes),
		ScrubInterval: cmp.Or(cfg.ScrubInterval, DefaultScrubInterval),
		TrimGrace:     cmp.Or(cfg.TrimGrace, DefaultTrimGrace),
		ReplaceAfter:  cmp.Or(cfg.ReplaceAfter, DefaultReplaceAfter),
		Refresh: func(ctx context.Context) error {
			_, err := mirrored.Fresh(ctx)
			return err
		},
		Inform: func(ctx context.Context, report catalog.IndexReport) error {
			_, err := bus.AskControl(ctx, held.Bus, controlrpc.ReportIndex, report)
			return err
		},
	}, labels)
	mirrored = catalogcache.New(held.Bus, func() controlrpc.Member {
		free, total, _ := copies.Space() // the host stops if it cannot tell
		return controlrpc.Member{
			Service: controlrpc.Index, Node: cfg.Name, URL: cfg.Advertise,
			DiskBytes: total, FreeBytes: free, MinFreeBytes: copies.MinFreeBytes, Usage: copies.Usage(free),
		}
	}, copies.Follow)
	mux := mesh.NewMux()
	copies.Serve(mux)
	mirrored.ServeRelay(mux)
	copies.Watch(cfg.Metrics)

	parts.Go(copies.Run)
	parts.Go(func() error { return cfg.Identity.Serve(ctx, held.Listener, mux, cfg.Log) })
	parts.Go(func() error { return mirrored.Run(ctx) })
	parts.Go(func() error { return stayRegistered(ctx, cfg, mirrored, copies) })
	return errors.Join(parts.Wait(), store.Close())
}

func stayRegistered(ctx context.Context, cfg Config, mirrored *catalogcache.Mirror, copies *host.Host) error {
	self := catalog.IndexRegistration{Name: cfg.Name, Addr: cfg.Advertise}
	announce := sync.OnceFunc(cfg.Announce)
	for {
		var err error
		if !mirrored.State().KnowsIndexNode(self) {
			err = copies.Inform(ctx, catalog.IndexReport{Register: &self})
			if err == nil {
				err = copies.Refresh(ctx)
			}
		}
		if err == nil {
			announce()
		} else if ctx.Err() == nil {
			cfg.Log.Warn("cannot register with control yet", "error", err)
		}
		if !process.Sleep(ctx, catalogcache.Interval) {
			return nil
		}
	}
}
