package catalogcache

import (
	"context"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/process/version"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Run keeps the mirror current and the member known, until ctx ends.
func (m *Mirror) Run(ctx context.Context) error {
	if err := controlrpc.Advance.For(m.instance.String()).Serve(ctx, m.bus, m.advance); err != nil {
		return err
	}
	var heartbeats sync.WaitGroup
	defer heartbeats.Wait()
	heartbeats.Go(func() { m.sendHeartbeats(ctx) })
	for {
		m.mu.Lock()
		current := m.next
		m.next = &syncRound{done: make(chan struct{})}
		m.mu.Unlock()
		current.err = m.sync(ctx)
		close(current.done)

		select {
		case <-ctx.Done():
			return nil
		case <-m.syncWanted:
		case <-time.After(Interval):
		}
	}
}

// sendHeartbeats ignores errors: a missed heartbeat is just what control is watching for.
func (m *Mirror) sendHeartbeats(ctx context.Context) {
	for process.Sleep(ctx, Interval) {
		_ = controlrpc.Heartbeat.Publish(m.bus, m.member())
	}
	leaving := m.member()
	leaving.Leaving = true
	_ = controlrpc.Heartbeat.Publish(m.bus, leaving)
}

func (m *Mirror) sync(ctx context.Context) error {
	if m.nodes != nil {
		return m.syncEitherWay(ctx)
	}
	return m.syncDirectly(ctx)
}

func (m *Mirror) syncDirectly(ctx context.Context) error {
	return m.syncBy(func(request controlrpc.SyncRequest) (catalog.Delta, error) {
		return bus.AskControl(ctx, m.bus, controlrpc.Sync, request)
	})
}

// syncBy fetches every page before it shows any, since only the last one ends at
// a State that really existed.
func (m *Mirror) syncBy(ask func(controlrpc.SyncRequest) (catalog.Delta, error)) error {
	pages := catalog.NewCopy(m.State())
	for {
		delta, err := ask(controlrpc.SyncRequest{Member: m.member(), Has: pages.Has()})
		if err != nil {
			return api.AsError(err).WithOutcome(api.TryAgain)
		}
		if state, complete := pages.Take(delta); complete {
			m.install(state)
			return nil
		}
	}
}

// advance takes a change that control has pushed. If that does not follow on from the State, it syncs instead.
func (m *Mirror) advance(ctx context.Context, update controlrpc.Update) (rpc.Nothing, error) {
	state, delta := m.State(), update.Delta
	// Only control can tell whether another Line follows from this one.
	sameHistory := delta.Version.Riverbed == state.Riverbed && delta.Version.Line == state.Line
	if m.Loaded() && sameHistory && update.After <= state.Change {
		if next, complete := catalog.NewCopy(state).Take(delta); complete {
			m.install(next)
			return rpc.Nothing{}, nil
		}
	}
	_, err := m.Fresh(ctx)
	return rpc.Nothing{}, err
}

func (m *Mirror) member() controlrpc.Member {
	member := m.describe()
	member.Instance = m.instance
	member.Format = controlrpc.Format
	member.CPUCores = runtime.GOMAXPROCS(0)
	member.Build = version.Name()
	member.Usage.Host, _ = os.Hostname() // without one, the autoscaler leaves the member alone
	member.Usage.Uptime = time.Since(started)
	member.Usage.CPU = process.CPUTime()
	return member
}

var started = time.Now()
