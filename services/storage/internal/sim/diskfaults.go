package sim

import (
	"slices"
	"syscall"

	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// mayLose reports whether a node's data may be harmed now. Two copies of a range may not be lost at once.
func (w *world) mayLose(n *node) bool {
	another := slices.ContainsFunc(w.nodes, func(other *node) bool { return other != n && other.tainted })
	return !another && w.shortOfCopies() == nil
}

func (w *world) wipe(n *node) (string, func()) {
	if !w.mayLose(n) {
		return w.crash(n)
	}
	n.wipe()
	return "wipes", n.start
}

// rot flips bits under a running node, in what it has had time to note as synced. If the very last commit rotted, and
// the power failed before that, nothing could tell it from a torn write; docs/reliability.md says so.
func (w *world) rot(n *node) (string, func()) {
	if !w.mayLose(n) || n.run == nil || n.noRoom {
		return w.crash(n)
	}
	n.volume.RunBackground()
	n.tainted = true
	for range 1 + w.random.IntN(8) {
		n.volume.Rot(w.random)
	}
	return "rots", func() {}
}

// killStarts kills a node again and again while it opens its store.
func (w *world) killStarts(n *node) (string, func()) {
	n.crash()
	for range 1 + w.random.IntN(4) {
		n.failAfter(w.random.IntN(3), errKilled)
		n.start()
		n.crash()
	}
	return "kills during start-up", n.start
}

// fillDisk has a node run short of space. If it fills at a stroke, a write fails before the node has noticed.
func (w *world) fillDisk(n *node) (string, func()) {
	if w.chance(0.3) {
		n.noRoom = true
		n.failAfter(w.random.IntN(3), syscall.ENOSPC)
		w.after(w.upTo(heartbeatInterval), n.start)
	}
	n.space = pick(w, []replica.Space{replica.SpaceLow, replica.SpaceExhausted})
	n.do(n.observeSelf)
	return "full disks", func() {
		n.noRoom = false
		n.space = replica.SpaceOK
		n.resetVolumeFault()
		n.do(n.observeSelf)
		n.start()
	}
}

// keepCopy copies a running node's disk, as a backup of its machine does. Once every other node has stored that it
// saw the store further, the node is started from the copy. If none has, records may be lost: see fork.
func (w *world) keepCopy(n *node) (string, func()) {
	if n.run == nil {
		return w.crash(n)
	}
	version := n.set.Version()
	old := n.storage
	old.volume = n.volume.Clone()
	witnessed := func(other *node) bool {
		if other == n || other.run == nil {
			return other == n
		}
		stored, err := other.logs.History()
		seen := stored.Seen[n.store]
		return err == nil && (seen.Run > version.Run || seen.Run == version.Run && seen.Writes > version.Writes)
	}
	w.spawn(func(a *actor) {
		for w.faultsOn && n.store == old.store {
			a.sleep(2 * heartbeatInterval)
			unwitnessed := slices.ContainsFunc(w.nodes, func(other *node) bool { return !witnessed(other) })
			if w.faultsOn && n.store == old.store && !unwitnessed && !n.tainted && w.mayLose(n) {
				n.restore(old)
				w.after(w.upTo(heartbeatInterval), n.start)
				return
			}
		}
	})
	return "copies taken", func() {}
}

func (n *node) restore(old storage) {
	n.w.stats["old copies restored"]++
	n.halt(false)
	n.storage = old
	n.tainted = true
	n.resetVolumeFault()
}
