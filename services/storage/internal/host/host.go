// Package host is the doing half of a storage node. One goroutine, the loop, owns
// the replica.Set and turns sockets, the disk and the clock into its events. A
// second, the committer, makes all changes to the disk.
package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/services/storage/internal/closedtime"
	"github.com/whitewater-go/whitewater/services/storage/internal/logstore"
	"github.com/whitewater-go/whitewater/services/storage/internal/peer"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// Config is what a Host runs on.
type Config struct {
	Dir      *disk.Dir
	Store    *logstore.Store
	Identity *mesh.Identity
	Log      *slog.Logger
	Tracer   tracing.Tracer
	// Memory is what the node may use in all.
	Memory memory.Limit
	// MinFreeBytes is the free space below which the node takes no appends.
	MinFreeBytes uint64
	// ScrubInterval is the pause between readings of all that is stored.
	ScrubInterval time.Duration
	// MoveBytesPerSecond bounds what the node copies for its new replicas.
	MoveBytesPerSecond uint64
	// WallClock is the machine's idea of the time.
	WallClock func() time.Time
}

// Host runs the replicas of one store. Its methods are safe for concurrent use.
type Host struct {
	Config
	network   *peer.Network
	committer *committer

	// ctx ends when the Host stops, and its cause says why.
	ctx  context.Context
	halt context.CancelCauseFunc

	events chan func()
	// set, backlogs and clock belong to the loop.
	set      *replica.Set
	backlogs backlogs
	clock    closedtime.Clock
	started  time.Time

	// lastTickAt is when the loop last came round, as time since started.
	lastTickAt atomic.Int64
	leaving    atomic.Bool
	// version and oldCopy are the Set's, as of the loop's last turn.
	version atomic.Pointer[catalog.StoreVersion]
	oldCopy atomic.Bool
	space   atomic.Uint32

	budgets              budgets
	fetchSlots, moveSlot chan struct{}
	repairing            sync.Map // the ranges being repaired, by id
	// working counts the goroutines that may still touch the database.
	working sync.WaitGroup
	closing sync.RWMutex

	// nodes belongs to Follow.
	nodes map[catalog.StoreID]catalog.Node
}

// Load reads a store's replicas. It returns disk.ErrDamaged if they are not whole.
func Load(cfg Config) (*Host, error) {
	h := &Host{
		Config:     cfg,
		events:     make(chan func(), maxQueuedEvents),
		backlogs:   backlogs{},
		started:    time.Now(),
		budgets:    newBudgets(cfg.Memory),
		fetchSlots: make(chan struct{}, maxFetches),
		moveSlot:   make(chan struct{}, 1),
		nodes:      map[catalog.StoreID]catalog.Node{},
	}
	saved, err := h.Store.Load()
	if err != nil {
		return nil, err
	}
	nodes, err := h.Store.Nodes()
	if err != nil {
		return nil, fmt.Errorf("loading the storage nodes' addresses: %w", err)
	}
	history, err := h.Store.History()
	if err != nil {
		return nil, fmt.Errorf("loading the store's lineage: %w", err)
	}
	var witnesses []catalog.StoreID
	for _, node := range nodes {
		h.nodes[node.ID] = node
		if node.ID != cfg.Dir.ID && !node.Dropped {
			witnesses = append(witnesses, node.ID)
		}
	}
	h.ctx, h.halt = context.WithCancelCause(context.Background())
	h.network = peer.NewNetwork(cfg.Dir.ID, cfg.Identity, h, cfg.Log)
	h.committer = newCommitter(h.Store, h.Tracer)
	h.set = replica.NewSet(replica.Config{
		Store:    cfg.Dir.ID,
		Requests: h.findRequest,
		Rand:     rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())),
		Log:      cfg.Log,
		Limits:   replicaLimits(cfg.Memory),
	})
	h.set.Begin(history, witnesses, cfg.WallClock().UnixNano())
	h.publishVersion()
	for _, one := range saved {
		h.set.Restore(one)
	}
	h.ObserveClock(cfg.Dir.ID, h.wall())
	for _, node := range nodes {
		h.network.Connect(h.ctx, node)
	}
	return h, nil
}

// Run works until ctx ends or the node cannot go on safely. When it returns,
// nothing touches the database any more.
func (h *Host) Run(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { h.halt(nil) })()
	var parts errgroup.Group
	for _, part := range []func() error{h.loop, h.commit, h.watchSpace, h.sweep, h.scrub} {
		parts.Go(func() error {
			err := part()
			h.halt(err)
			return err
		})
	}
	_ = parts.Wait() // the first error is the context's cause
	h.network.Wait()
	h.closing.Lock()
	defer h.closing.Unlock()
	h.working.Wait()
	if cause := context.Cause(h.ctx); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

// beginRead lets a caller's goroutine read the database until it calls h.working.Done.
func (h *Host) beginRead() error {
	h.closing.RLock()
	defer h.closing.RUnlock()
	if h.ctx.Err() != nil {
		return errStopping
	}
	h.working.Add(1)
	return nil
}
