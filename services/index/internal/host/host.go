// Package host runs an index node's copies of StateStores and Indexes.
//
// Copies elect no leader. Each follows its Feed by itself, and since the engine is
// deterministic they agree. They talk only to hand over a snapshot, and to learn
// what is on each other's disks before a journal is trimmed or a build is declared done.
package host

import (
	"context"
	"errors"
	"fmt"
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
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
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

	MinFreeBytes                           uint64
	ScrubInterval, TrimGrace, ReplaceAfter time.Duration
}

// Host is safe for concurrent use.
type Host struct {
	Config
	// ctx ends with the Host, and fail ends it with a reason.
	ctx     context.Context
	fail    context.CancelCauseFunc
	running sync.WaitGroup

	catalog atomic.Pointer[catalog.State]
	router  *feeds.Router
	lines   *mesh.Client
	// bulk carries snapshots, so that no call waits behind one.
	bulk *mesh.Client

	diskFull          atomic.Bool
	mutating, reading *semaphore.Weighted
	// due brings the next round of upkeep forward.
	due chan struct{}

	mu       sync.Mutex
	replicas map[uuid.UUID]*replica // by copy id
	// dormant holds what is on disk, by Rowset, until the catalog says what it is.
	dormant map[uuid.UUID][]rowstore.Label
}

// New makes a Host that lasts no longer than ctx. The caller must Run it.
func New(ctx context.Context, cfg Config, labels []rowstore.Label) *Host {
	h := &Host{
		Config: cfg, mutating: semaphore.NewWeighted(maxMutatingBytes), reading: semaphore.NewWeighted(maxReads), due: make(chan struct{}, 1),
		replicas: map[uuid.UUID]*replica{}, dormant: map[uuid.UUID][]rowstore.Label{},
	}
	h.ctx, h.fail = context.WithCancelCause(ctx)
	h.catalog.Store(&catalog.State{})
	// A crash at the end of a refill leaves a copy twice, and the later one is to be used.
	slices.SortFunc(labels, func(a, b rowstore.Label) int { return b.Head.Position.Compare(a.Head.Position) })
	for _, label := range labels {
		h.dormant[label.Rowset] = append(h.dormant[label.Rowset], label)
	}
	h.router = feeds.NewRouter(h.ctx, cfg.Identity, h.state)
	h.lines = mesh.NewClient(h.ctx, cfg.Identity)
	h.bulk = mesh.NewClient(h.ctx, cfg.Identity)
	return h
}

func (h *Host) state() catalog.State { return *h.catalog.Load() }

// Run returns once the Host has ended and every copy is saved. It fails if the disk did.
func (h *Host) Run() error {
	h.running.Go(h.keepUp)
	h.running.Go(h.sweep)
	h.running.Go(h.scrub)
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

// Follow takes a step of the catalog. It starts and ends copies without waiting for either.
func (h *Host) Follow(before, after catalog.State) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.catalog.Store(&after)
	if after.Riverbed != before.Riverbed {
		before.Change = 0
	}
	for row := range after.RowsetsSince(before.Change) {
		if h.ctx.Err() == nil {
			h.arrange(row)
		}
	}
	if after.Forgotten > before.Change && h.ctx.Err() == nil {
		h.removeForgotten(after)
	}
}

// removeForgotten is for a node that has missed tombstones which are gone by now.
func (h *Host) removeForgotten(state catalog.State) {
	held := slices.Collect(maps.Keys(h.dormant))
	for _, r := range h.replicas {
		held = append(held, r.row.ID)
	}
	for _, id := range held {
		if state.IsDropped(id) {
			h.arrange(catalog.Rowset{Meta: catalog.Meta{ID: id, Dropped: true}})
		}
	}
}

// arrange removes a copy only because its row says so, never because there is no row.
func (h *Host) arrange(row catalog.Rowset) {
	wanted := map[uuid.UUID]catalog.Build{}
	for _, generation := range row.Generations() {
		wanted[row.CopyID(generation)] = generation
	}
	for id, r := range h.replicas {
		if _, keep := wanted[id]; r.row.ID == row.ID && !keep {
			delete(h.replicas, id)
			r.stop(errDiscarded)
		}
	}
	for _, label := range h.dormant[row.ID] {
		if generation, keep := wanted[label.Copy]; keep && h.replicas[label.Copy] == nil {
			h.start(row, generation, label)
		} else {
			h.running.Go(func() { _ = h.check(h.Store.Remove(label.Slot)) })
		}
	}
	delete(h.dormant, row.ID)
	for id, generation := range wanted {
		if h.replicas[id] == nil && slices.Contains(row.Holders, h.Name) {
			h.start(row, generation, firstLabel(row, generation))
		}
	}
}

func (h *Host) start(row catalog.Rowset, generation catalog.Build, label rowstore.Label) {
	r := newReplica(h, row, generation, label)
	h.replicas[label.Copy] = r
	h.running.Go(r.run)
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
