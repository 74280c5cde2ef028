package host

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
	"github.com/whitewater-go/whitewater/services/index/internal/rowstore"
)

// errDiscarded stops a replica, and has it remove its rows.
var errDiscarded = errors.New("the copy is no longer wanted")

// replica is this node's copy of one generation of a StateStore or an Index.
type replica struct {
	host *Host
	// row is as it was when the replica started: good for the definition, not the name.
	row        catalog.Rowset
	generation catalog.Build
	def        *engine.Definition

	ctx  context.Context
	stop context.CancelCauseFunc
	// nudged asks the follower to look at its Feed's end again.
	nudged chan struct{}
	// users counts the calls that wait for it, and used says that one has begun to.
	users atomic.Int32
	used  chan struct{}
	// leveling asks it to look for a further copy the next time that it fails.
	leveling atomic.Bool

	// writing is held to apply records, to save, and to take a snapshot's place.
	writing sync.Mutex

	mu  sync.Mutex
	now standing
}

// standing is a replica at one moment. None of it changes once it is shown.
type standing struct {
	state *engine.State
	// saved is the last Label that was synced. Its Built may lag built.
	saved   rowstore.Label
	savedAt time.Time
	built   bool
	// audited says that what was found on disk at start has been checked.
	audited, filling, closed bool
	// Every record stamped through reached is applied. The Feed is known to go on to
	// target, and to have let go of those through expired.
	reached, target, expired order.Stamp
	// current says that target was heard from storage, and that news would be too.
	current bool
	problem *api.Error
	// changed is closed when there is a later standing.
	changed chan struct{}
}

func (s standing) behind() bool { return !s.current || s.reached < s.target }

// A busy copy saves no more than savedBytesPerSecond, until it is full. Meanwhile most of what
// it would have written is written over, or leaves its changelog.
const savedBytesPerSecond = 4 << 20

func (s standing) saveDue() bool {
	_, bytes := s.state.PendingSize()
	return s.built != s.saved.Built || time.Since(s.savedAt) >= time.Duration(bytes)*time.Second/savedBytesPerSecond
}

func firstLabel(row catalog.Rowset, generation catalog.Build) rowstore.Label {
	label := rowstore.Label{Slot: rowstore.NewSlot(), Rowset: row.ID, Copy: row.CopyID(generation), Head: engine.Head{Sequence: generation.Base}}
	if generation.After > 0 {
		label.Head.Position = order.EndOf(generation.After)
	}
	return label
}

func newReplica(h *Host, row catalog.Rowset, generation catalog.Build, label rowstore.Label) *replica {
	r := &replica{host: h, row: row, generation: generation, nudged: make(chan struct{}, 1), used: make(chan struct{}, 1)}
	r.def = &engine.Definition{Copy: label.Copy, Feed: row.Feed, Shape: row.Shape, Manual: row.Manual, Fields: row.Fields, ChangelogBytes: row.ChangelogBytes}
	r.ctx, r.stop = context.WithCancelCause(h.ctx)
	r.now = standing{state: engine.New(r.def, label.Head), saved: label, built: label.Built, changed: make(chan struct{})}
	return r
}

func (r *replica) standing() standing {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.now
}

// show makes a change known to readers and waiters.
func (r *replica) show(change func(*standing)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.now)
	close(r.now.changed)
	r.now.changed = make(chan struct{})
}

// read runs on the rows as they stand. The View is opened under the lock, so the disk
// holds nothing later than the state's own pending changes.
func (r *replica) read(ctx context.Context, read func(*engine.State, standing) error) error {
	r.mu.Lock()
	now := r.now
	if now.closed {
		r.mu.Unlock()
		return api.Errorf(api.StoreUnavailable, "the copy on %s has just been closed", r.host.Name)
	}
	view := r.host.Store.View(now.saved.Slot)
	r.mu.Unlock()
	defer view.Close()
	err := read(now.state.On(abortable{view, ctx}), now)
	if isDamage(err) {
		return api.Errorf(api.Damaged, "the copy on %s is damaged, and will be refilled: %v", r.host.Name, r.host.check(err))
	}
	return err
}

// abortable ends a long scan with its context.
type abortable struct {
	engine.Base
	ctx context.Context
}

func (a abortable) Scan(span extract.Span, visit engine.Visit) error {
	return a.Base.Scan(span, func(key, value []byte) (bool, error) {
		if err := a.ctx.Err(); err != nil {
			return false, err
		}
		return visit(key, value)
	})
}

func (r *replica) audit() error {
	return r.read(r.ctx, func(state *engine.State, _ standing) error { return state.Audit() })
}

// save syncs what has been applied. Nothing is acknowledged by it: the Feed holds
// those records until two copies have done so.
func (r *replica) save() error {
	r.writing.Lock()
	defer r.writing.Unlock()
	now := r.standing()
	if now.closed || now.state.Head == now.saved.Head && now.built == now.saved.Built {
		if now.state.Remembers() {
			r.show(func(s *standing) { s.state = engine.New(r.def, s.state.Head) })
		}
		return nil
	}
	if r.host.diskFull.Load() {
		return r.host.errDiskFull()
	}
	label := now.saved
	label.Head, label.Built = now.state.Head, now.built
	if err := r.host.check(r.host.Store.Save(label, now.state.Pending())); err != nil {
		return err
	}
	r.show(func(s *standing) { s.state, s.saved, s.savedAt = now.state.Saved(), label, time.Now() })
	return nil
}

func (r *replica) close() {
	discarded := errors.Is(context.Cause(r.ctx), errDiscarded)
	if _, failed := errors.AsType[*diskError](context.Cause(r.host.ctx)); !discarded && !failed {
		_ = r.save() // what is not saved is read from the Feed again
	}
	r.writing.Lock()
	defer r.writing.Unlock()
	r.show(func(s *standing) { s.closed = true })
	if discarded {
		_ = r.host.check(r.host.Store.Remove(r.standing().saved.Slot))
	}
}

func (r *replica) progress(now standing) indexrpc.Progress {
	p := indexrpc.Progress{
		Node: r.host.Name, Generation: r.generation.Number, Sequence: now.state.Sequence, Taken: now.state.Sequence - r.generation.Base,
		Problem: now.problem,
	}
	if r.row.Manual {
		return p
	}
	p.Behind, p.Partial, p.Applied = now.behind(), !now.built, now.state.AppliedCursor(r.generation.Base)
	if p.Target = p.Applied; now.reached < now.target {
		p.Target = new(order.EndOf(now.target).Cursor(r.row.Feed))
	}
	return p
}

func (r *replica) report() indexrpc.CopyReport {
	now := r.standing()
	head := now.state.Head
	report := indexrpc.CopyReport{
		Copy: r.def.Copy, Synced: now.saved.Head.Position, Built: now.saved.Built && now.audited, Filling: now.filling,
		Unsynced: head != now.saved.Head,
		Status: api.CopyStatus{
			Node: r.host.Name, Generation: r.generation.Number, Ready: now.built && now.audited, Behind: now.behind(),
			Sequence: head.Sequence, Rows: head.Rows, Bytes: head.Bytes, Digest: fmt.Sprintf("%016x", head.Digest),
			Collisions: head.Collisions, Skipped: head.Skipped, LastSkipped: head.LastSkipped,
			TrimmedAt: api.Nanos(now.expired), RefilledFrom: now.saved.RefilledFrom,
		},
	}
	if now.problem != nil {
		report.Status.Problem = now.problem.Error()
	}
	return report
}
