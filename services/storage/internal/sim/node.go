package sim

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

const (
	beatInterval = 200 * time.Millisecond
	// pageSize makes every catch-up take several fetches.
	pageSize = 6
)

// node does for a Set what package host does.
type node struct {
	w     *world
	name  string
	store catalog.StoreID
	disk  *disk
	// skew is how far its clock is off.
	skew time.Duration
	// slowDisk is the most that a sync takes.
	slowDisk time.Duration
	// run is nil while the node is down.
	*run
}

// run is a node from one start until it crashes.
type run struct {
	set      *replica.Set
	mirror   catalog.Change
	unsynced []replica.Write
	syncing  bool
	draining bool
	// backlog is not nil while the node is frozen.
	backlog []func()
	// peers are those that it holds to be live.
	peers map[catalog.StoreID]bool
}

func (n *node) now() order.Stamp { return order.Stamp(time.Hour + n.w.now + n.skew) }

func (n *node) start() {
	if n.run != nil {
		return
	}
	w, stored := n.w, n.disk
	n.run = &run{peers: map[catalog.StoreID]bool{}, set: replica.NewSet(replica.Config{
		Store: n.store, Rand: w.random, Log: slog.New(slog.DiscardHandler),
		Limits: replica.Limits{CacheBytes: 1 << (8 + w.random.IntN(10)), WritingBytes: 1 << 20, CheckpointBytes: 1 << 20, CheckpointEntries: 1 + w.random.IntN(30)},
		Requests: func(_, id uuid.UUID) (dedup.Request, bool, error) {
			request, found := stored.requests[id]
			return request, found, nil
		},
	})}
	all, err := stored.load()
	w.fail(err)
	for _, saved := range all {
		n.set.Restore(saved)
	}
	n.every(replica.TickInterval, n.set.Tick)
	n.every(beatInterval, n.beat)
}

// crash keeps only some of what was on its way to disk.
func (n *node) crash() {
	if n.run == nil {
		return
	}
	for _, write := range n.unsynced[:n.w.random.IntN(len(n.unsynced)+1)/(1+n.w.random.IntN(2))] {
		n.disk.apply(write)
	}
	n.run = nil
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
	n.later(d-n.w.upTo(d/8), func() { event(); n.every(d, event) })
}

// do runs an event. Often the next one comes before the Set is drained, as on a busy node.
func (n *node) do(event func()) {
	switch {
	case n.run == nil:
	case n.backlog != nil:
		n.backlog = append(n.backlog, event)
	default:
		if event(); n.w.chance(0.8) {
			n.drain()
		} else if !n.draining {
			n.draining = true
			n.later(n.w.upTo(time.Millisecond), func() { n.draining = false; n.drain() })
		}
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
		n.fetch(f)
	}
	n.unsynced = append(n.unsynced, effects.Writes...)
	n.w.ambush(n, effects.Writes)
	if count := len(n.unsynced); count > 0 && !n.syncing {
		n.syncing = true
		n.later(n.w.upTo(n.slowDisk), func() {
			for _, write := range n.unsynced[:count] {
				n.disk.apply(write)
			}
			n.unsynced, n.syncing = n.unsynced[count:], false
			n.set.Written(count)
		})
	}
}

// beat is the failure detector and the catalog's mirror. Both can be late.
func (n *node) beat() {
	w := n.w
	for _, store := range slices.SortedFunc(maps.Keys(n.peers), catalog.CompareIDs) {
		if w.nodeOf(store) == nil {
			n.observe(store, false)
		}
	}
	for _, other := range w.nodes {
		if live := w.connected(n, other); other != n && live != n.peers[other.store] && (!w.storm || w.chance(0.6)) {
			n.observe(other.store, live)
		}
	}
	if !w.storm || w.chance(0.5) {
		n.set.Follow(w.catalog, n.mirror)
		n.mirror = w.catalog.Change
	}
}

func (n *node) observe(store catalog.StoreID, live bool) {
	n.peers[store] = live
	n.set.Observe(store, replica.Status{Live: live, Steady: live})
}

func (n *node) fetch(f *replica.Fetch) {
	w, got, err := n.w, replica.Fetched{}, errNoAnswer
	for _, store := range f.Sources {
		if source := w.nodeOf(store); err != nil && w.connected(n, source) && (!w.storm || w.chance(0.9)) {
			got, err = source.answerFetch(*f)
		}
	}
	n.later(w.upTo(20*time.Millisecond), func() { n.set.Fetched(f, got, err) })
}

func (n *node) answerFetch(f replica.Fetch) (got replica.Fetched, err error) {
	kept, err := n.set.Readable(f.Range, f.Through)
	switch {
	case err != nil:
	case f.RequestsAfter != nil:
		for _, id := range slices.SortedFunc(maps.Keys(n.disk.requests), catalog.CompareIDs) {
			request := n.disk.requests[id]
			if catalog.CompareIDs(id, *f.RequestsAfter) > 0 && kept.Range.Span.Holds(request.Position.Window) && len(got.Requests) < pageSize {
				got.Requests = append(got.Requests, request)
			}
		}
	case f.From <= kept.Cut.Index:
		n.w.stats["snapshots"]++
		got.Snapshot, err = n.set.Snapshot(f.Range)
	default:
		got.Entries, err = n.disk.entries(kept.Log, f.From, min(f.Through, f.From+pageSize))
		n.w.fail(err)
	}
	return got, err
}
