package catalogcache

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
)

// A gateway that has lost control goes on serving data, so it must go on hearing of revocations. It hears
// of them from the nodes that it gets the data from.

const (
	// relayAfter this long without an answer from control, a sync turns to the nodes as well.
	relayAfter = 500 * time.Millisecond
	// relayPatience is how long a node waits for control on another's behalf, and relayTimeout bounds a call to it.
	relayPatience = time.Second
	relayTimeout  = 3 * time.Second
	// relayFanOut nodes are asked at a time, chosen afresh each time.
	relayFanOut = 3
	// maxPassedLines is how many changes of leader a node can vouch across.
	maxPassedLines = 64
)

// RelayThrough has the mirror sync through storage and index nodes whenever control does not answer.
// Call it before Run.
func (m *Mirror) RelayThrough(nodes rpc.Caller) { m.nodes = nodes }

// ServeRelay has a node answer the mirrors that RelayThrough it.
func (m *Mirror) ServeRelay(server rpc.Server) {
	controlrpc.RelaySync.Serve(server, m.passOn)
	controlrpc.RelayCopy.Serve(server, m.changesAfter)
}

func (m *Mirror) passOn(ctx context.Context, request controlrpc.SyncRequest) (catalog.Delta, error) {
	ctx, cancel := context.WithTimeout(ctx, relayPatience)
	defer cancel()
	request.Relayed = true
	return bus.AskControl(ctx, m.bus, controlrpc.Sync, request)
}

func (m *Mirror) changesAfter(_ context.Context, has catalog.Version) (*controlrpc.Update, error) {
	m.mu.Lock()
	state, follows := m.State(), m.hasPassed(has)
	m.mu.Unlock()
	// A higher Change alone proves nothing: control may have been restored from an old copy since, and the
	// asker may have heard of a revocation that this history lacks.
	if !follows || state.Riverbed != has.Riverbed || state.Change <= has.Change {
		return nil, nil
	}
	var after catalog.Change
	if state.Forgotten <= has.Change {
		after = has.Change
	}
	return &controlrpc.Update{After: after, Delta: state.Delta(after, math.MaxInt)}, nil
}

// notePassed is called with the lock held. Control moves a mirror to another Line of a Riverbed only if that follows
// from the mirror's own, so the Versions that it has given are of one history.
func (m *Mirror) notePassed(v catalog.Version) {
	if !m.hasPassed(v) {
		m.passed = slices.DeleteFunc(m.passed, func(old catalog.Version) bool { return old.Line == v.Line })
		m.passed = append(m.passed, v)
		m.passed = m.passed[max(0, len(m.passed)-maxPassedLines):]
	}
}

// hasPassed reports whether the mirror's history is known to lead through a Version. It is called with the lock held.
func (m *Mirror) hasPassed(v catalog.Version) bool {
	return slices.ContainsFunc(m.passed, func(end catalog.Version) bool {
		return end.Riverbed == v.Riverbed && end.Line == v.Line && end.Change >= v.Change
	})
}

// syncEitherWay succeeds as soon as control has answered, directly or through a node.
func (m *Mirror) syncEitherWay(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var relayed bool
	var relaying sync.WaitGroup
	relaying.Go(func() {
		for !relayed && process.Sleep(ctx, relayAfter) {
			relayed = m.syncThroughNodes(ctx)
		}
		cancel()
	})
	err := m.syncDirectly(ctx)
	cancel()
	relaying.Wait()
	if relayed {
		return nil
	}
	return err
}

// syncThroughNodes reports whether control answered. If not, the mirror still takes what the nodes last heard.
func (m *Mirror) syncThroughNodes(ctx context.Context) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	addrs := pickNodes(m.State())
	answered := make(chan struct{}, len(addrs))
	var asking sync.WaitGroup
	for _, addr := range addrs {
		asking.Go(func() {
			err := m.syncBy(func(request controlrpc.SyncRequest) (catalog.Delta, error) {
				return askNode(ctx, m.nodes, addr, controlrpc.RelaySync, request)
			})
			if err != nil {
				m.copyFrom(ctx, addr)
				return
			}
			answered <- struct{}{}
			cancel()
		})
	}
	asking.Wait()
	return len(answered) > 0
}

// copyFrom catches up with a node's own mirror. That confirms nothing, so the Age goes on growing.
func (m *Mirror) copyFrom(ctx context.Context, addr string) {
	base := m.State()
	from := base.Version
	update, err := askNode(ctx, m.nodes, addr, controlrpc.RelayCopy, from)
	if err != nil || update == nil {
		return
	}
	if update.After == 0 {
		base = catalog.State{}
	}
	if state, complete := catalog.NewCopy(base).Take(update.Delta); complete {
		m.installUnconfirmed(from, state)
	}
}

func askNode[Request, Response any](
	ctx context.Context, nodes rpc.Caller, addr string, route rpc.Route[Request, Response], request Request,
) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, relayTimeout)
	defer cancel()
	return route.Call(ctx, nodes, addr, request)
}

func pickNodes(state catalog.State) (addrs []string) {
	for node := range state.Nodes.All() {
		addrs = append(addrs, node.Addr)
	}
	for node := range state.IndexNodes.All() {
		addrs = append(addrs, node.Addr)
	}
	rand.Shuffle(len(addrs), func(i, j int) { addrs[i], addrs[j] = addrs[j], addrs[i] })
	return addrs[:min(len(addrs), relayFanOut)]
}
