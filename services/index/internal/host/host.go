// Package host runs an index node's copies of StateStores and Indexes.
//
// Copies elect no leader. Each follows its Feed by itself, and since the engine is
// deterministic they agree. They talk only to hand over a snapshot, to compare digests,
// and to learn what is on each other's disks before a journal is trimmed or a build is declared done.
package host

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
	"github.com/whitewater-go/whitewater/services/index/internal/rowstore"
)

// Config is what a Host runs on.
type Config struct {
	Name     string
	Dir      *disk.Dir
	Store    *rowstore.Store
	Identity *mesh.Identity
	Log      *slog.Logger
	Tracer   tracing.Tracer
	// Refresh brings the catalog up to date, and Inform has control change it.
	Refresh func(context.Context) error
	Inform  func(context.Context, catalog.IndexReport) error

	// These are described on the index service's Config.
	Memory                                 memory.Limit
	MinFreeBytes                           uint64
	ScrubInterval, TrimGrace, ReplaceAfter time.Duration
}

// feedRouter is what a Host needs of a feeds.Router.
type feedRouter interface {
	Horizon(ctx context.Context, feed uuid.UUID) (feeds.Horizon, error)
	HorizonAt(ctx context.Context, feed uuid.UUID, at order.Stamp) (feeds.Horizon, error)
	Now(ctx context.Context, feed uuid.UUID) (order.Stamp, error)
	Await(ctx context.Context, h feeds.Horizon) (feeds.Horizon, error)
	Read(ctx context.Context, h feeds.Horizon, q feeds.Query) iter.Seq2[batch.Stamped, error]
	Append(ctx context.Context, feed uuid.UUID, a storagerpc.Append) ([]stream.Receipt, error)
	TrimJournal(ctx context.Context, journal uuid.UUID, through order.Stamp) error
}

// Host is safe for concurrent use.
type Host struct {
	Config
	// ctx ends with the Host, and fail ends it with a reason.
	ctx     context.Context
	fail    context.CancelCauseFunc
	running sync.WaitGroup

	catalog atomic.Pointer[catalog.State]
	router  feedRouter
	calls   rpc.Caller
	// bulk carries snapshots, so that no call waits behind one.
	bulk rpc.Downloader

	diskFull atomic.Bool
	// mutating bounds the bytes of mutations under way.
	mutating *semaphore.Weighted
	budgets  budgets
	// upkeepDue brings the next round of upkeep forward.
	upkeepDue chan struct{}

	mu       sync.Mutex
	replicas map[uuid.UUID]*replica // by copy id
	// unmatched holds what is on disk, by Rowset, until the catalog says what it is.
	unmatched map[uuid.UUID][]rowstore.Label
}

// New makes a Host that lasts no longer than ctx. The caller must Run it.
func New(ctx context.Context, cfg Config, labels []rowstore.Label) *Host {
	h := &Host{
		Config:    cfg,
		mutating:  semaphore.NewWeighted(maxMutatingBytes),
		budgets:   newBudgets(cfg.Memory),
		upkeepDue: make(chan struct{}, 1),
		replicas:  map[uuid.UUID]*replica{},
		unmatched: map[uuid.UUID][]rowstore.Label{},
	}
	h.ctx, h.fail = context.WithCancelCause(ctx)
	h.catalog.Store(&catalog.State{})
	// A crash at the end of a refill leaves a copy twice, and the later one is to be used.
	slices.SortFunc(labels, func(a, b rowstore.Label) int { return b.Head.Position.Compare(a.Head.Position) })
	for _, label := range labels {
		h.unmatched[label.Rowset] = append(h.unmatched[label.Rowset], label)
	}
	h.router = feeds.NewRouter(h.ctx, cfg.Identity, h.state)
	h.calls = mesh.NewClient(h.ctx, cfg.Identity)
	h.bulk = mesh.NewClient(h.ctx, cfg.Identity)
	return h
}

func (h *Host) state() catalog.State { return *h.catalog.Load() }

// Run returns once the Host has ended and every copy is saved. It fails if the disk did.
func (h *Host) Run() error {
	h.running.Go(h.runUpkeep)
	h.running.Go(h.sweep)
	h.running.Go(h.scrub)
	h.running.Go(h.watchForDivergence)
	<-h.ctx.Done()
	h.all() // whoever takes the lock after this starts nothing
	h.running.Wait()
	if failure, failed := errors.AsType[*diskError](context.Cause(h.ctx)); failed {
		return failure.error
	}
	return nil
}

// diskError is a failure of this node's own data, after which it must not go on.
type diskError struct{ error }

// check stops the node if err is a failure of its disk, and returns err.
func (h *Host) check(err error) error {
	switch {
	case err == nil || errors.Is(err, context.Canceled):
	case errors.Is(err, engine.ErrDamaged):
		h.fail(&diskError{fmt.Errorf("%w: %w", disk.ErrDamaged, err)})
	default:
		h.fail(&diskError{err})
	}
	return err
}

func isDamage(err error) bool {
	return errors.Is(err, disk.ErrDamaged) || errors.Is(err, engine.ErrDamaged)
}

func (h *Host) find(id uuid.UUID) *replica {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.replicas[id]
}

func (h *Host) all() []*replica {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.replicas))
}
