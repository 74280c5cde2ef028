package sim

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/disktest"
	"github.com/whitewater-go/whitewater/services/storage/internal/logstore"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

var errKilled = errors.New("the process was killed")

// storage is what a node keeps from one run to the next: the real log store's files, on a volume in memory.
type storage struct {
	store  catalog.StoreID
	volume *disktest.Volume
	// made says that a store has been opened on the volume once.
	made bool
	// tainted says that the volume has rotted or is an old copy. No other may ever be given up.
	tainted bool
}

func (w *world) newStorage() storage { return storage{store: w.newID(), volume: disktest.New()} }

// open reads a store back as a starting node does.
func (n *node) open() (store *logstore.Store, stored replica.StoreHistory, saved []replica.Saved, err error) {
	if !n.made {
		fault := n.volume.Fault
		n.volume = disktest.New() // as a disk.Dir clears what an earlier try has left
		n.volume.Fault = fault
	}
	store, err = logstore.Open(n.volume, !n.made)
	if err != nil {
		return nil, stored, nil, err
	}
	n.made = true
	store.UseClock(func() time.Time { return time.Unix(0, int64(n.w.now)) })
	stored, historyErr := store.History()
	saved, err = store.Load()
	return store, stored, saved, errors.Join(historyErr, err)
}

// failAfter lets the volume take a few more calls, and then none.
func (n *node) failAfter(calls int, err error) {
	n.volume.Fault = func(string) error {
		calls--
		if calls < 0 {
			return err
		}
		return nil
	}
}

// resetVolumeFault ends failAfter, unless the disk is full.
func (n *node) resetVolumeFault() {
	n.volume.Fault = nil
	if n.noRoom {
		n.failAfter(0, syscall.ENOSPC)
	}
}

// diskFailed does what a node does about an error from its store.
func (n *node) diskFailed(err error) {
	switch {
	case errors.Is(err, disk.ErrDamaged):
		n.setAside(err)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, errKilled):
		n.halt(false)
		// A store keeps a failed write's error, which may show only when there is room again. A supervisor restarts it.
		if errors.Is(err, syscall.ENOSPC) && !n.noRoom {
			n.w.after(heartbeatInterval, n.start)
		}
	case err != nil:
		n.w.fail(fmt.Errorf("%s: %w", n.name, err))
	}
}

// setAside gives the node's data up, and has it join as a new member.
func (n *node) setAside(cause error) {
	if !n.tainted {
		n.w.fail(fmt.Errorf("%s gave up healthy data: %w", n.name, cause))
	}
	n.w.stats["stores set aside"]++
	n.wipe()
	n.w.after(n.w.upTo(100*time.Millisecond), n.start)
}

func (n *node) wipe() {
	n.halt(false)
	n.storage = n.w.newStorage()
	n.resetVolumeFault()
	n.w.catalog = catalog.Register(n.w.catalog, catalog.Registration{Store: n.store, Name: n.name}, 0)
}

// sweep does the background work of the store.
func (n *node) sweep() {
	n.volume.RunBackground()
	var stopped error
	err := n.logs.Sweep(context.Background(), func(task func() error) { stopped = errors.Join(stopped, task()) })
	if stopped != nil {
		n.diskFailed(stopped)
	} else if !n.tainted && !n.noRoom {
		n.w.fail(err)
	}
}

// readFailed is what a node does about a read of a range's log: it fetches a damaged entry again from a peer.
func (n *node) readFailed(kept replica.Retained, err error) {
	bad, isBad := errors.AsType[*logstore.BadEntryError](err)
	switch {
	case !errors.Is(err, disk.ErrDamaged):
	case !n.tainted:
		n.w.fail(fmt.Errorf("%s cannot read what it has stored: %w", n.name, err))
	case isBad:
		n.later(0, func() { n.repair(kept, bad.Index) })
	default:
		n.later(0, func() { n.setAside(err) })
	}
}

func (n *node) repair(kept replica.Retained, index uint64) {
	if now, err := n.set.Readable(kept.Range.ID, index); err != nil || now.Log != kept.Log || index <= now.Cut.Index {
		return
	}
	if got, err := n.ask(n.set.Refetch(kept.Range.ID, index, index)); err == nil && len(got.Entries) > 0 {
		n.w.stats["entries repaired"]++
		n.diskFailed(n.logs.Repair(kept.Log, got.Entries))
	}
}
