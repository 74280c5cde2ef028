// Package storage is the service that keeps records: the replicas of Active
// Ranges, one Raft group each, in one Badger database.
package storage

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/services/storage/internal/host"
	"github.com/whitewater-go/whitewater/services/storage/internal/logstore"
)

// Defaults for a Config.
const (
	DefaultMinFreeBytes       = 512 << 20
	DefaultScrubInterval      = time.Hour
	DefaultMoveBytesPerSecond = 128 << 20
)

// Config says how to run a storage node.
type Config struct {
	process.Config
	Dir string
	// Listen is the address to serve on, and Advertise the one that others dial.
	// Advertise defaults to Listen.
	Listen, Advertise string
	// MinFreeBytes is the free disk space below which the node takes no appends.
	MinFreeBytes uint64
	// ScrubInterval is the pause between checks of everything stored.
	ScrubInterval time.Duration
	// MoveBytesPerSecond bounds what the node copies for its new replicas.
	MoveBytesPerSecond uint64
	// FailureDomain names what the node may fail together with. A range's replicas
	// are spread over as many as there are.
	FailureDomain string
	// WallClock defaults to time.Now.
	WallClock func() time.Time
}

// Run serves until ctx ends, and then hands its ranges over before it returns.
// It is ready once it has registered and its replicas have caught up.
//
// A store that turns out to have lost data is set aside, and the node starts
// again as a new member.
func Run(ctx context.Context, cfg Config) error {
	cfg.Config = cfg.As("storage")
	cfg.Advertise = cmp.Or(cfg.Advertise, process.Dialable(cfg.Listen))
	cfg.MinFreeBytes = cmp.Or(cfg.MinFreeBytes, DefaultMinFreeBytes)
	cfg.ScrubInterval = cmp.Or(cfg.ScrubInterval, DefaultScrubInterval)
	cfg.MoveBytesPerSecond = cmp.Or(cfg.MoveBytesPerSecond, DefaultMoveBytesPerSecond)
	if cfg.WallClock == nil {
		cfg.WallClock = time.Now
	}
	return cfg.RunStateful(ctx, process.Stateful{
		Dir:    cfg.Dir,
		Listen: cfg.Listen,
		Run:    func(held process.Resources) error { return runStore(ctx, cfg, held) },
	})
}

func runStore(ctx context.Context, cfg Config, held process.Resources) error {
	replicas, err := load(cfg, held.Dir)
	if err != nil {
		return err
	}
	known, err := replicas.Store.Nodes()
	if err != nil {
		return errors.Join(err, replicas.Store.Close())
	}

	self := catalog.Registration{
		Store: held.Dir.ID, Name: cfg.Name, Addr: cfg.Advertise, FailureDomain: cfg.FailureDomain,
	}
	s := &service{Config: cfg, bus: held.Bus, host: replicas, self: self}
	s.catalog = catalogcache.New(held.Bus, func() controlrpc.Member {
		free, total, _ := replicas.Space() // the host stops if it cannot tell
		health, _ := replicas.Health()
		own, _ := s.catalog.State().Nodes.Get(held.Dir.ID)
		return controlrpc.Member{
			Service: controlrpc.Storage, Node: cfg.Name, Store: held.Dir.ID, URL: own.Endpoint(),
			DiskBytes: total, FreeBytes: free, MinFreeBytes: cfg.MinFreeBytes, Stuck: !health.Live,
			HoldsData: len(known) > 0 || s.catalog.Loaded(), Retired: own.Retired,
		}
	}, replicas.Follow)
	mux := mesh.NewMux()
	replicas.Serve(mux)
	s.catalog.ServeRelay(mux)
	storagerpc.StoreSettle.Serve(mux, s.settle)

	// The node keeps serving after ctx ends, for as long as the handover takes.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() {
		replicas.Leave()
		stop()
	})()
	parts, serving := errgroup.WithContext(serving)
	replicas.Watch(serving, cfg.Metrics)
	parts.Go(func() error { return replicas.Run(serving) })
	parts.Go(func() error { return cfg.Identity.Serve(serving, held.Listener, mux, cfg.Log) })
	parts.Go(func() error { return s.catalog.Run(serving) })
	parts.Go(func() error { return s.join(serving) })
	return errors.Join(parts.Wait(), replicas.Store.Close())
}

func load(cfg Config, dir *disk.Dir) (replicas *host.Host, err error) {
	err = dir.Open(func(fresh bool) error {
		store, err := logstore.Open(kv.OnDisk(dir), fresh)
		if err != nil {
			return err
		}
		replicas, err = host.Load(host.Config{
			Dir: dir, Store: store, Identity: cfg.Identity, Log: cfg.Log, Tracer: cfg.Tracer,
			MinFreeBytes: cfg.MinFreeBytes, ScrubInterval: cfg.ScrubInterval,
			MoveBytesPerSecond: cfg.MoveBytesPerSecond, WallClock: cfg.WallClock, Memory: cfg.Memory,
		})
		if err != nil {
			_ = store.Close()
		}
		return err
	})
	return replicas, err
}

type service struct {
	Config
	bus     rpc.Bus
	host    *host.Host
	catalog *catalogcache.Mirror
	self    catalog.Registration

	// These belong to join: when it last told control anything, and of how many forked Feeds.
	reportedAt    time.Time
	reportedForks int
}

func (s *service) settle(ctx context.Context, version catalog.Version) (rpc.Nothing, error) {
	has := s.catalog.State().Version
	behind := has.Riverbed != version.Riverbed || has.Change < version.Change
	if behind {
		if _, err := s.catalog.Fresh(ctx); err != nil {
			return rpc.Nothing{}, err
		}
	}
	return s.host.AwaitSynced(ctx)
}
