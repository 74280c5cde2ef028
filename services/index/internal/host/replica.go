package host

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
	"github.com/whitewater-go/whitewater/services/index/internal/rowstore"
)

// errDiscarded stops a replica, and has it remove its rows.
var errDiscarded = errors.New("the copy is no longer wanted")

// replica is this node's copy of one generation of a StateStore or an Index.
type replica struct {
	host *Host
	// row is as it was when the replica started: good for the source, not the name or the Shape.
	row        catalog.Rowset
	generation catalog.Build
	def        *engine.Definition

	ctx  context.Context
	stop context.CancelCauseFunc
	// recheck asks the follower to look at its Feed's end again.
	recheck chan struct{}
	// waiters counts the calls that wait for it, and waiterCame says that one has begun to.
	waiters    atomic.Int32
	waiterCame chan struct{}
	// wantsFurthest asks it to look for a further copy the next time that it fails.
	wantsFurthest atomic.Bool

	// writing is held to apply records, to save, and to take a snapshot's place.
	writing sync.Mutex
	// pending is the memory of what has been applied and not saved.
	pending *memory.Lease

	mu     sync.Mutex
	latest status
}

// status is a replica at one moment. Readers get a copy of it, and nothing that it points to changes.
type status struct {
	state *engine.State
	// saved is the last Label that was synced. Its Built may lag built.
	saved   rowstore.Label
	savedAt time.Time
	// built says that the copy has reached its Feed's end at least once.
	built bool
	// audited says that what was found on disk at start has been checked.
	audited bool
	// filling says that a peer's snapshot is arriving.
	filling bool
	closed  bool
	// Every record stamped through reached is applied. The Feed is known to go on to
	// target, and to have let go of those through expired.
	reached, target, expired order.Stamp
	// targetKnown says that target was heard from storage, and that a later one would be too.
	targetKnown bool
	// problem is why the copy is not following its Feed.
	problem *api.Error
	// clock is the last reading of the one that stamps the Feed.
	clock feedClock
	// digests are what other nodes compare their copies with.
	digests digestLog
	// outvotedBy, if set, names the nodes whose rows are to replace these, which differ from them.
	outvotedBy []string
	// changed is closed when there is a later status.
	changed chan struct{}
}

// ready reports whether the copy may serve reads, once it has reached what they need.
func (s status) ready() bool { return s.usable() && s.built }

// usable reports whether the rows can be trusted, however few they are.
func (s status) usable() bool { return s.audited && !s.diverged() && !s.state.NeedsUpgrade() }

func (s status) diverged() bool { return len(s.outvotedBy) > 0 }

// noteProgress takes records as proof that the copy follows its Feed. That does not mend one that has diverged.
func (s *status) noteProgress(reached order.Stamp) {
	s.reached = max(s.reached, reached)
	if !s.diverged() {
		s.problem = nil
	}
}

func (s status) hasProblem(code api.Code) bool { return s.problem != nil && errors.Is(s.problem, code) }

func (s status) behind() bool { return !s.targetKnown || s.reached < s.target }

// A busy copy saves no more than savedBytesPerSecond, until it is full. Meanwhile most of what
// it would have written is written over, or leaves its changelog.
const savedBytesPerSecond = 4 << 20

func (s status) saveDue() bool {
	_, bytes := s.state.PendingSize()
	interval := time.Duration(bytes) * time.Second / savedBytesPerSecond
	return s.built != s.saved.Built || time.Since(s.savedAt) >= interval
}

func firstLabel(row catalog.Rowset, generation catalog.Build) rowstore.Label {
	return rowstore.Label{
		Slot: rowstore.NewSlot(), Rowset: row.ID, Copy: row.CopyID(generation),
		Head: engine.FirstHead(generation.Base, generation.After, generation.Revision),
	}
}

func newReplica(h *Host, row catalog.Rowset, generation catalog.Build, label rowstore.Label) *replica {
	r := &replica{
		host:       h,
		row:        row,
		generation: generation,
		pending:    h.budgets.following.Lease(row.ID),
		recheck:    make(chan struct{}, 1),
		waiterCame: make(chan struct{}, 1),
	}
	r.def = &engine.Definition{
		Copy:           label.Copy,
		Feed:           row.Feed,
		Shape:          row.FirstShape(generation),
		Manual:         row.Manual,
		Fields:         row.Fields,
		ChangelogBytes: row.ChangelogBytes,
	}
	r.ctx, r.stop = context.WithCancelCause(h.ctx)
	r.latest = status{
		state:   engine.New(r.def, label.Head),
		saved:   label,
		built:   label.Built,
		changed: make(chan struct{}),
	}
	return r
}

func (r *replica) status() status {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest
}

// publish makes a change known to readers and waiters.
func (r *replica) publish(change func(*status)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.latest)
	close(r.latest.changed)
	r.latest.changed = make(chan struct{})
}

// read runs on the rows as they stand. The View is opened under the lock, so the disk
// holds nothing later than the state's own pending changes.
func (r *replica) read(ctx context.Context, read func(*engine.State, status) error) error {
	r.mu.Lock()
	st := r.latest
	if st.closed {
		r.mu.Unlock()
		return api.Errorf(api.StoreUnavailable, "the copy on %s has just been closed", r.host.Name)
	}
	view := r.host.Store.View(st.saved.Slot)
	r.mu.Unlock()
	defer view.Close()
	state := st.state.On(abortable{view, ctx})
	state.AsOf(st.clock.now())
	err := read(state, st)
	if isDamage(err) {
		err = r.host.check(err)
		return api.Errorf(api.Damaged, "the copy on %s is damaged, and will be refilled: %v", r.host.Name, err)
	}
	return err
}

// abortable ends a long scan with its context.
type abortable struct {
	engine.Base
	ctx context.Context
}

func (a abortable) Scan(span scalar.Span, visit engine.Visit) error {
	return a.Base.Scan(span, a.unlessEnded(visit))
}

func (a abortable) ScanBack(span scalar.Span, visit engine.Visit) error {
	return a.Base.ScanBack(span, a.unlessEnded(visit))
}

func (a abortable) unlessEnded(visit engine.Visit) engine.Visit {
	return func(key, value []byte) (bool, error) {
		if err := a.ctx.Err(); err != nil {
			return false, err
		}
		return visit(key, value)
	}
}

func (r *replica) audit() error {
	return r.read(r.ctx, func(state *engine.State, _ status) error { return state.Audit() })
}

// save syncs what has been applied. Nothing is acknowledged by it: the Feed holds
// those records until two copies have done so.
func (r *replica) save() error {
	r.writing.Lock()
	defer r.writing.Unlock()
	st := r.status()
	unchanged := st.state.Head == st.saved.Head && st.built == st.saved.Built
	if st.closed || unchanged {
		if st.state.Remembers() { // an idle copy gives that memory back
			r.publish(func(s *status) { s.state = engine.New(r.def, s.state.Head) })
		}
		return nil
	}
	if r.host.diskFull.Load() {
		return r.host.errDiskFull()
	}
	label := st.saved
	label.Head = st.state.Head
	label.Built = st.built
	if err := r.host.check(r.host.Store.Save(label, st.state.Pending())); err != nil {
		return err
	}
	r.publish(func(s *status) {
		s.state = st.state.Saved()
		s.saved = label
		s.savedAt = time.Now()
	})
	r.pending.Shrink(0)
	return nil
}

func (r *replica) close() {
	defer r.pending.Release()
	discarded := errors.Is(context.Cause(r.ctx), errDiscarded)
	_, diskFailed := errors.AsType[*diskError](context.Cause(r.host.ctx))
	if !discarded && !diskFailed {
		_ = r.save() // what is not saved is read from the Feed again
	}
	r.writing.Lock()
	defer r.writing.Unlock()
	r.publish(func(s *status) { s.closed = true })
	if discarded {
		_ = r.host.check(r.host.Store.Remove(r.status().saved.Slot))
	}
}
