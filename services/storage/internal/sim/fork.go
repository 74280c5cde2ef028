package sim

import (
	"time"

	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// fork plays the worst that an old copy can do, which chance alone would seldom find. One node of three is away while
// the other two take records. Then one of those two is started from an old copy, beside the node that was away.
//
// If that node or control has seen the store since the copy, nothing may be lost. If not, the records since the copy
// may be. Either way every later read gives one history, and in the end all copies agree.
func (w *world) fork(a *actor) {
	const settling = 2 * time.Second
	nodes := w.random.Perm(len(w.nodes))
	whole, restored, behind := w.nodes[nodes[0]], w.nodes[nodes[1]], w.nodes[nodes[2]]
	witness := pick(w, []string{"peer", "control", "nobody", "nobody"})
	w.stats["old copies beside a lagging peer, known to "+witness]++
	w.client(w.keepWriting)

	a.sleep(settling)
	if witness != "peer" {
		behind.crash()
		a.sleep(w.upTo(time.Second))
	}
	old := restored.storage
	old.volume = restored.volume.Clone()
	w.controlDown = witness != "control"
	w.mayBeLost = witness == "nobody"
	if witness == "peer" {
		a.sleep(settling)
		behind.crash()
	}
	// An election now uses up the term that the other side will use.
	for range w.random.IntN(3) {
		whole.crash()
		whole.start()
		a.sleep(3 * settling) // it waits for its witnesses first
	}
	a.sleep(heartbeatInterval + w.upTo(time.Second))
	if witness == "control" {
		restored.report()
	}

	whole.crash()
	restored.restore(old)
	// With no witness, any of the three may turn out to be on the wrong side.
	whole.tainted, behind.tainted = w.mayBeLost, w.mayBeLost
	a.sleep(callTimeout)
	w.mayBeLost = false
	w.client(w.follow)
	restored.start()
	behind.start()
	a.sleep(w.upTo(9 * time.Second))

	whole.start()
	w.controlDown = false
	for range w.random.IntN(3) {
		a.sleep(w.upTo(time.Second))
		n := pick(w, w.nodes)
		n.crash()
		w.after(w.upTo(time.Second), n.start)
	}
	a.sleep(2 * settling)
	w.faultsOn = false
	for witness == "nobody" {
		a.sleep(2 * settling)
		w.acceptOldCopy(restored)
	}
}

// acceptOldCopy is the operator's step, for ranges that have no majority on either side without the old copy.
func (w *world) acceptOldCopy(n *node) {
	if n.run == nil || !n.set.IsOldCopy() {
		return
	}
	w.stats["old copies accepted"]++
	stored, err := n.logs.History()
	w.fail(err)
	accepted := stored.Lineage.Accepted(int64(n.now()))
	w.fail(n.logs.Commit([]replica.Write{{Version: stored.Version, Lineage: &accepted}}))
	n.halt(false)
	n.start()
}

// keepWriting writes one record at a time. While records may be lost, the checker is not told of their
// acknowledgements.
func (w *world) keepWriting(a *actor) {
	var v view
	for n, writer := 0, w.newID(); w.faultsOn; n++ {
		id := w.newRecord("one", n)
		at, err := w.request(a, &v, w.newRequest(id, writer, 0))
		w.fail(err)
		if !w.mayBeLost {
			w.history.Answer(id, at.Cursor(w.feed), nil)
		}
		a.sleep(w.upTo(400 * time.Millisecond))
	}
}
