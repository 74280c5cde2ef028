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
	var beating sync.WaitGroup
	defer beating.Wait()
	beating.Go(func() { m.beat(ctx) })
	for {
		m.mu.Lock()
		current := m.next
		m.next = &round{done: make(chan struct{})}
		m.mu.Unlock()
		current.err = m.sync(ctx)
		close(current.done)

		select {
		case <-ctx.Done():
			return nil
		case <-m.wanted:
		case <-time.After(Interval):
		}
	}
}

// beat ignores errors: a missed beat is just what control is watching for.
func (m *Mirror) beat(ctx context.Context) {
	for process.Sleep(ctx, Interval) {
		_ = controlrpc.Heartbeat.Publish(m.bus, m.member())
	}
	leaving := m.member()
	leaving.Leaving = true
	if controlrpc.Heartbeat.Publish(m.bus, leaving) == nil {
	}
}

// sync fetches every page before it shows any, since only the last one ends at
// a State that really existed.
func (m *Mirror) sync(ctx context.Context) error {
	for pages := catalog.NewCopy(m.State()); ; {
		delta, err := bus.AskControl(ctx, m.bus, controlrpc.Sync, controlrpc.SyncRequest{Member: m.member(), Has: pages.Has()})
		if err != nil {
			return api.AsError(err).WithOutcome(api.TryAgain)
		}
		if state, complete := pages.Take(delta); complete {
			m.install(state)
			return nil
		}
	}
}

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
	member.Instance, member.Format, member.CPUCores = m.instance, controlrpc.Format, runtime.GOMAXPROCS(0)
	member.Build = version.Name()
	member.Usage.Host, _ = os.Hostname() // without one, the autoscaler leaves the member alone
	member.Usage.Uptime, member.Usage.CPU = time.Since(started), process.CPUTime()
	return member
}

var started = time.Now()
