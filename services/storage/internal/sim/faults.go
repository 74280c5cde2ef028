package sim

import (
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

const usualSync = 3 * time.Millisecond

// injectFaults inflicts faults, which overlap, for as long as faultsOn. Each seed
// leaves some kinds out, so that the others get room to do their worst.
func (w *world) injectFaults(a *actor) {
	w.changeCrashChance = pick(w, []float64{0, 0.02, 0.1})
	var faults []func(*node) (name string, undo func())
	for _, fault := range []func(*node) (string, func()){
		w.crash, w.stop, w.powerCut, w.freeze, w.isolate, w.cutOneWay, w.loseMessages, w.slowDisk, w.skewClock,
		w.suspectFalsely, w.wipe, w.rot, w.killStarts, w.fillDisk, w.keepCopy,
	} {
		if w.chance(0.7) {
			faults = append(faults, fault)
		}
	}
	for pause := 300*time.Millisecond + w.upTo(2*time.Second); len(faults) > 0; {
		a.sleep(w.upTo(pause))
		if !w.faultsOn {
			return
		}
		name, undo := pick(w, faults)(pick(w, w.nodes))
		w.stats[name]++
		w.after(w.upTo(pick(w, []time.Duration{50 * time.Millisecond, time.Second, 2 * time.Second})), undo)
	}
}

func (w *world) crash(n *node) (string, func()) {
	n.crash()
	return "crashes", n.start
}

// crashDuringChange crashes a node in the few milliseconds that a range takes to change its
// members or its shape, which chance alone would seldom hit.
func (w *world) crashDuringChange(n *node, writes []replica.Write) {
	for _, write := range writes {
		for _, raw := range write.Entries {
			e, _ := entry.Parse(raw)
			changesRange := e.Kind == entry.Reshape || raw.GetType() == raftpb.EntryConfChangeV2
			if w.faultsOn && changesRange && w.chance(w.changeCrashChance) {
				w.stats["crashes"]++
				w.after(w.upTo(2*usualSync), n.crash)
				w.after(2*usualSync+w.upTo(500*time.Millisecond), n.start)
			}
		}
	}
}

// stop is graceful: the node hands its ranges over first.
func (w *world) stop(n *node) (string, func()) {
	n.do(func() {
		n.leaving = true
		n.observeSelf()
	})
	return "graceful stops", func() {
		n.crash()
		n.start()
	}
}

func (w *world) powerCut(*node) (string, func()) {
	for _, n := range w.nodes {
		n.crash()
		n.halt(true)
		w.after(w.upTo(time.Second), n.start)
	}
	return "power cuts", func() {}
}

func (w *world) freeze(n *node) (string, func()) {
	if n.run != nil && n.backlog == nil {
		n.backlog = []func(){}
	}
	return "freezes", n.thaw
}

func (w *world) isolate(n *node) (string, func()) {
	var links [][2]*node
	for _, other := range w.nodes {
		links = append(links, [2]*node{n, other}, [2]*node{other, n})
	}
	return "partitions", w.cutLinks(links...)
}

func (w *world) cutOneWay(n *node) (string, func()) {
	return "partitions", w.cutLinks([2]*node{n, pick(w, w.nodes)})
}

func (w *world) cutLinks(links ...[2]*node) (undo func()) {
	for _, link := range links {
		w.network.cut[link] = true
	}
	return func() {
		for _, link := range links {
			delete(w.network.cut, link)
			w.reconnect(link[0], link[1])
		}
	}
}

func (w *world) loseMessages(*node) (string, func()) {
	w.network.loss = w.random.Float64() / 4
	return "lossy spells", func() {
		w.network.loss = 0
		for _, n := range w.nodes {
			for _, other := range w.nodes {
				w.reconnect(n, other)
			}
		}
	}
}

// reconnect has a node see its stream to another end. Streams lose messages only
// by breaking, and an idle range relies on being told of that.
func (w *world) reconnect(n, other *node) {
	if n != other {
		n.do(func() { n.observe(other.store, replica.Status{}) })
	}
}

func (w *world) suspectFalsely(n *node) (string, func()) {
	w.reconnect(n, pick(w, w.nodes))
	return "false suspicions", func() {}
}

func (w *world) slowDisk(n *node) (string, func()) {
	n.slowDisk = 400 * time.Millisecond
	return "slow disks", func() { n.slowDisk = usualSync }
}

func (w *world) skewClock(n *node) (string, func()) {
	n.skew = w.upTo(10*time.Second) - 5*time.Second
	return "clock jumps", func() {}
}
