// Package catalogcache keeps a service's copy of the catalog current.
//
// Control pushes each change and waits for it to be taken, so a mirror is
// normally exact. Pushes are only hints: the mirror also asks on a timer, and on
// demand when a name is missing. With control down it keeps its last State.
// A gateway that is cut off from control syncs through the nodes that it still reaches.
package catalogcache

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Interval is how often a mirror sends a heartbeat, and syncs with control.
const Interval = time.Second

// Mirror is a copy of the catalog. It is safe for concurrent use.
type Mirror struct {
	bus      rpc.Bus
	instance uuid.UUID
	describe func() controlrpc.Member
	onChange func(before, after catalog.State)
	// nodes is set by RelayThrough.
	nodes rpc.Caller

	current atomic.Pointer[snapshot]
	// syncWanted wakes the syncing goroutine ahead of its timer.
	syncWanted chan struct{}

	mu sync.Mutex
	// next is the sync that has not begun yet, which all who ask meanwhile share.
	next *syncRound
	// passed are the last Versions that control has given of each of the latest Lines, oldest first.
	passed []catalog.Version
}

// snapshot is a State, and when control last confirmed it. It is never changed.
type snapshot struct {
	state    catalog.State
	syncedAt time.Time
	// changed is closed when the state has been replaced.
	changed chan struct{}
}

// syncRound is one sync with control. Its err may be read once done is closed.
type syncRound struct {
	done chan struct{}
	err  error
}

// New makes an empty mirror for a member, which describes itself in each heartbeat. onChange, if set, is called with
// each change of State, in order, before anyone else can see it.
func New(bus rpc.Bus, describe func() controlrpc.Member, onChange func(before, after catalog.State)) *Mirror {
	m := &Mirror{
		bus:        bus,
		instance:   uuid.New(),
		describe:   describe,
		onChange:   onChange,
		syncWanted: make(chan struct{}, 1),
		next:       &syncRound{done: make(chan struct{})},
	}
	m.current.Store(&snapshot{changed: make(chan struct{})})
	return m
}

// State is the catalog as last heard. It is empty until Loaded.
func (m *Mirror) State() catalog.State { return m.current.Load().state }

// Changed is closed when there is a newer State than the present one.
func (m *Mirror) Changed() <-chan struct{} { return m.current.Load().changed }

// Loaded reports whether control has answered yet.
func (m *Mirror) Loaded() bool { return !m.current.Load().syncedAt.IsZero() }

// Age is the time since control last confirmed the State.
func (m *Mirror) Age() time.Duration { return time.Since(m.current.Load().syncedAt) }

// Fresh returns a State that holds every change committed before the call.
func (m *Mirror) Fresh(ctx context.Context) (catalog.State, error) {
	m.mu.Lock()
	awaited := m.next
	m.mu.Unlock()
	select {
	case m.syncWanted <- struct{}{}:
	default:
	}
	ctx, cancel := context.WithTimeout(ctx, bus.ControlPatience)
	defer cancel()
	select {
	case <-awaited.done:
		return m.State(), awaited.err
	case <-ctx.Done():
		return m.State(), bus.ControlSilent(api.TryAgain)
	}
}

// Source is the part of a Mirror that its readers need.
type Source interface {
	State() catalog.State
	Fresh(ctx context.Context) (catalog.State, error)
	Feed(ctx context.Context, name string) (catalog.Feed, error)
}

// Resolve looks something up in the mirror. If that is refused it looks again in
// a Fresh State, since the mirror may be behind.
func Resolve[Found any](ctx context.Context, m Source, look func(catalog.State) (Found, error)) (Found, error) {
	found, err := look(m.State())
	if err == nil || errors.Is(err, api.InvalidName) {
		return found, err
	}
	state, err := m.Fresh(ctx)
	if err != nil {
		return found, err
	}
	return look(state)
}

// install moves to a State, unless the mirror has meanwhile gone further.
func (m *Mirror) install(state catalog.State) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.current.Load()
	m.notePassed(state.Version)
	if state.Riverbed == before.state.Riverbed && state.Change <= before.state.Change {
		m.current.Store(&snapshot{state: before.state, syncedAt: time.Now(), changed: before.changed})
		return
	}
	m.replace(before, state, time.Now())
}

// installUnconfirmed moves to a State that has not come from control, if the mirror is still where that follows from.
func (m *Mirror) installUnconfirmed(from catalog.Version, state catalog.State) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if before := m.current.Load(); before.state.Version == from {
		m.replace(before, state, before.syncedAt)
	}
}

func (m *Mirror) replace(before *snapshot, state catalog.State, syncedAt time.Time) {
	if m.onChange != nil {
		m.onChange(before.state, state)
	}
	m.current.Store(&snapshot{state: state, syncedAt: syncedAt, changed: make(chan struct{})})
	close(before.changed)
}

// Feed resolves a Feed's name.
func (m *Mirror) Feed(ctx context.Context, name string) (catalog.Feed, error) {
	return Resolve(ctx, m, func(state catalog.State) (catalog.Feed, error) { return state.Feed(name) })
}
