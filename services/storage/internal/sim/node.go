package sim

import (
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/logstore"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

const (
	heartbeatInterval = 200 * time.Millisecond
	sweepInterval     = 2 * time.Second
	// pageSize makes every catch-up take several fetches.
	pageSize = 6
)

// node does for a Set what package host does.
type node struct {
	w    *world
	name string
	storage
	// skew is how far its clock is off.
	skew time.Duration
	// slowDisk is the most that a sync takes.
	slowDisk time.Duration
	// space is what it has measured of its disk, and noRoom says that writes fail.
	space  replica.Space
	noRoom bool
	// run is nil while the node is down.
	*run
}

// run is a node from one start until it crashes.
type run struct {
	set           *replica.Set
	logs          *logstore.Store
	catalogChange catalog.Change
	unsynced      []replica.Write
	syncing       bool
	draining      bool
	leaving       bool
	// backlog is not nil while the node is frozen.
	backlog []func()
	// peers is what it holds of the others, and greeted is the run of each to which it last connected.
	peers   map[catalog.StoreID]replica.Status
	greeted map[*node]*run
}

func (n *node) now() order.Stamp { return order.Stamp(time.Hour + n.w.now + n.skew) }

func (n *node) start() {
	if n.run != nil {
		return
	}
	logs, stored, saved, err := n.open()
	if err != nil {
		n.diskFailed(err)
		return
	}
	w := n.w
	n.run = &run{logs: logs, peers: map[catalog.StoreID]replica.Status{}, greeted: map[*node]*run{}}
	n.set = replica.NewSet(replica.Config{
		Store: n.store, Rand: w.random, Log: slog.New(slog.DiscardHandler), Requests: n.findRequest,
		Limits: replica.Limits{
			CacheBytes: 1 << (8 + w.random.IntN(10)), WritingBytes: 1 << 20,
			CheckpointBytes: 1 << 20, CheckpointEntries: 1 + w.random.IntN(30),
		},
	})
	var witnesses []catalog.StoreID
	for _, other := range w.nodes {
		if other != n && stored.Version.Run != 0 {
			witnesses = append(witnesses, other.store)
		}
	}
	n.set.Begin(stored, witnesses, int64(n.now()))
	n.observeSelf()
	for _, one := range saved {
		n.set.Restore(one)
	}
	n.every(replica.TickInterval, n.set.Tick)
	n.every(heartbeatInterval, n.heartbeat)
	n.every(sweepInterval, n.sweep)
}

func (n *node) findRequest(feed, id uuid.UUID) (dedup.Request, bool, error) {
	request, found, err := n.logs.Request(feed, id)
	if err != nil {
		n.later(0, func() { n.diskFailed(err) })
		return request, false, errNoAnswer
	}
	return request, found, nil
}

// crash ends the node somewhere in the commit that is under way. Half the time the machine loses power too.
func (n *node) crash() {
	if n.run != nil && len(n.unsynced) > 0 && !n.noRoom {
		n.failAfter(n.w.random.IntN(5), errKilled)
		_ = n.logs.Commit(n.unsynced) // nobody hears how it went
	}
	n.halt(n.w.chance(0.5))
}

func (n *node) halt(powerCut bool) {
	n.run = nil
	n.volume.Kill()
	if powerCut {
		n.volume.CutPower(n.w.random)
	}
	n.resetVolumeFault()
}

// later runs an event after d, unless the node crashes first.
func (n *node) later(d time.Duration, event func()) {
	run := n.run
	n.w.after(d, func() {
		if run == n.run {
			n.do(event)
		}
	})
}

func (n *node) every(d time.Duration, event func()) {
	var again func()
	again = func() {
		n.later(d-n.w.upTo(d/8), again)
		event()
	}
	n.later(d-n.w.upTo(d/8), again)
}

// do runs an event. Often the next one comes before the Set is drained, as on a busy node.
func (n *node) do(event func()) {
	if n.run == nil {
		return
	}
	if n.backlog != nil {
		n.backlog = append(n.backlog, event)
		return
	}
	event()
	switch {
	case n.run == nil:
	case n.w.chance(0.8):
		n.drain()
	case !n.draining:
		n.draining = true
		n.later(n.w.upTo(time.Millisecond), func() {
			n.draining = false
			n.drain()
		})
	}
}

func (n *node) thaw() {
	if n.run != nil {
		backlog := n.backlog
		n.backlog = nil
		for _, event := range backlog {
			n.do(event)
		}
	}
}

func (n *node) drain() {
	effects := n.set.Drain()
	if effects.Fault != nil {
		n.w.fail(fmt.Errorf("%s: %w", n.name, effects.Fault))
	}
	for _, m := range effects.Messages {
		n.w.network.sent++
		to := n.w.nodeOf(m.Peer)
		m.Peer = n.store
		n.w.send(n, to, func() { to.set.Receive(m) })
	}
	for _, f := range effects.Fetches {
		got, err := n.ask(*f)
		n.later(n.w.upTo(20*time.Millisecond), func() { n.set.Fetched(f, got, err) })
	}
	n.unsynced = append(n.unsynced, effects.Writes...)
	n.w.crashDuringChange(n, effects.Writes)
	if count := len(n.unsynced); count > 0 && !n.syncing {
		n.syncing = true
		n.later(n.w.upTo(n.slowDisk), func() { n.commit(count) })
	}
}

func (n *node) commit(count int) {
	if err := n.logs.Commit(n.unsynced[:count]); err != nil {
		n.diskFailed(err)
		return
	}
	n.unsynced = n.unsynced[count:]
	n.syncing = false
	n.set.Written(count)
}

// heartbeat is the failure detector and the catalog's mirror. Both can be late.
func (n *node) heartbeat() {
	w := n.w
	if len(n.peers) >= len(w.nodes) {
		for _, store := range slices.SortedFunc(maps.Keys(n.peers), catalog.CompareIDs) {
			if w.nodeOf(store) == nil {
				n.observe(store, replica.Status{})
				delete(n.peers, store)
			}
		}
	}
	for _, other := range w.nodes {
		if other == n {
			continue
		}
		status := n.ping(other)
		before, known := n.peers[other.store]
		if !known || status != before && (!w.faultsOn || w.chance(0.6)) {
			n.observe(other.store, status)
		}
	}
	if !w.controlDown && (!w.faultsOn || w.chance(0.5)) {
		n.followControl()
	}
}

// ping is what another node answers. On a new connection it is first told how far this one has seen it.
func (n *node) ping(other *node) replica.Status {
	if !n.w.connected(n, other) {
		return replica.Status{}
	}
	if n.greeted[other] != other.run {
		n.greeted[other] = other.run
		other.set.Witness(n.store, n.set.Seen(other.store))
	}
	if other.set.IsOldCopy() {
		return replica.Status{}
	}
	n.set.See(other.store, other.set.Version())
	return replica.Status{Live: true, Steady: true, Space: other.space}
}

func (n *node) observe(store catalog.StoreID, status replica.Status) {
	n.peers[store] = status
	n.set.Observe(store, status)
}

func (n *node) observeSelf() {
	n.set.Observe(n.store, replica.Status{Live: true, Leaving: n.leaving, Space: n.space})
}

func (n *node) followControl() {
	w := n.w
	if n.catalogChange != w.catalog.Change {
		own, _ := w.catalog.Nodes.Get(n.store)
		n.set.WitnessByControl(own.Seen)
		n.set.Follow(w.catalog, n.catalogChange)
		n.catalogChange = w.catalog.Change
	}
	switch divergence := n.set.Divergence(); {
	case divergence.Replaceable || !n.tainted && (divergence.OldCopy || divergence.Forked != nil):
		if divergence.Forked != nil {
			w.stats["forked stores"]++
		}
		n.setAside(fmt.Errorf("%+v", divergence))
	case !divergence.OldCopy && w.faultsOn && w.chance(0.02):
		n.report()
	}
}

// report tells control how far the store has come.
func (n *node) report() {
	news := catalog.Registration{Store: n.store, Name: n.name, Version: n.set.Version()}
	n.w.catalog = catalog.Register(n.w.catalog, news, 0)
}

// ask has another node answer a Fetch.
func (n *node) ask(f replica.Fetch) (replica.Fetched, error) {
	w := n.w
	for _, store := range f.Sources {
		if source := w.nodeOf(store); w.connected(n, source) && (!w.faultsOn || w.chance(0.9)) {
			if got, err := source.answerFetch(f); err == nil {
				return got, nil
			}
		}
	}
	return replica.Fetched{}, errNoAnswer
}

func (n *node) answerFetch(f replica.Fetch) (got replica.Fetched, err error) {
	kept, err := n.set.Fetchable(f)
	switch {
	case err != nil:
	case f.RequestsAfter != nil:
		got.Requests, err = n.logs.Requests(kept.Range.Parent, *f.RequestsAfter, func(r dedup.Request) bool {
			return kept.Range.Span.Holds(r.Position.Window) && r.Position.Stamp > kept.Cut.Through
		})
		got.Requests = got.Requests[:min(len(got.Requests), pageSize)]
	case f.From <= kept.Cut.Index:
		n.w.stats["snapshots"]++
		got.Snapshot, err = n.set.Snapshot(f.Range)
	default:
		got.Entries, err = n.logs.Entries(kept.Log, f.From, min(f.Through, f.From+pageSize), math.MaxInt)
	}
	n.readFailed(kept, err)
	return got, err
}
