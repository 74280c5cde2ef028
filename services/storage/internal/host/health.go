package host

import (
	"context"
	"fmt"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/services/storage/internal/closedtime"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

const (
	// A node whose disk or loop has been stuck for stuckAfter stops answering
	// pings, so that its ranges fail over.
	stuckAfter = time.Second
	// pollInterval paces the checks of free space, readiness and handover.
	pollInterval = 50 * time.Millisecond
	// Free space is checked less often while it would last longer, at the fastest that a disk fills.
	maxSpaceInterval    = 500 * time.Millisecond
	fastestMiBPerSecond = 8 << 10
	// handoverTimeout bounds how long a stopping node waits for others to take over its ranges.
	handoverTimeout = 3 * time.Second
)

// Receive implements peer.Local.
func (h *Host) Receive(m replica.Message) { h.post(func() { h.set.Receive(m) }) }

// Observe implements peer.Local.
func (h *Host) Observe(store catalog.StoreID, status replica.Status) {
	h.post(func() {
		h.set.Observe(store, status)
		if !status.Live {
			h.clock.Forget(store)
		}
	})
}

// ObserveClock implements peer.Local.
func (h *Host) ObserveClock(store catalog.StoreID, wall order.Stamp) {
	own := h.wall()
	elapsed := time.Since(h.started)
	wall = closedtime.Reading(wall, own)
	h.post(func() {
		h.clock.Observe(h.Dir.ID, own, elapsed)
		h.clock.Observe(store, wall, elapsed)
	})
}

// Health implements peer.Local.
func (h *Host) Health() (replica.Status, order.Stamp) {
	status := h.ownStatus()
	stalled := time.Since(h.started) - time.Duration(h.lastTickAt.Load())
	status.Live = h.ctx.Err() == nil && !h.oldCopy.Load() && max(stalled, h.committer.stuckFor()) < stuckAfter
	return status, h.wall()
}

func (h *Host) wall() order.Stamp { return order.Stamp(h.WallClock().UnixNano()) }

func (h *Host) ownStatus() replica.Status {
	return replica.Status{Live: true, Leaving: h.leaving.Load(), Space: replica.Space(h.space.Load())}
}

func (h *Host) statusChanged() { h.post(func() { h.set.Observe(h.Dir.ID, h.ownStatus()) }) }

// Space measures the disk and acts on what it finds, so that no one is told of a full disk that still takes appends.
// Records are refused well before it is full, so that elections, drops and restarts have room.
func (h *Host) Space() (free, total uint64, err error) {
	free, total, err = h.Dir.Space()
	if err != nil {
		return 0, 0, fmt.Errorf("measuring free disk space: %w", err)
	}
	space := spaceLevel(free, h.MinFreeBytes)
	if before := h.space.Swap(uint32(space)); before != uint32(space) {
		h.Log.Warn("free disk space crossed a limit",
			"free_bytes", free, "min_free_bytes", h.MinFreeBytes, "taking_appends", space == replica.SpaceOK)
		h.statusChanged()
	}
	return free, total, nil
}

func spaceLevel(free, minFree uint64) replica.Space {
	switch {
	case free < minFree/2:
		return replica.SpaceExhausted
	case free < minFree:
		return replica.SpaceLow
	}
	return replica.SpaceOK
}

// spaceCheckInterval is how long the disk would take to run low at the fastest that it can fill, within bounds.
func spaceCheckInterval(free, minFree uint64) time.Duration {
	headroomMiB := (free - min(free, minFree)) >> 20
	lasts := time.Duration(headroomMiB) * time.Second / fastestMiBPerSecond
	return min(max(lasts, pollInterval), maxSpaceInterval)
}

func (h *Host) watchSpace() error {
	for {
		free, _, err := h.Space()
		if err != nil {
			return err
		}
		select {
		case <-h.ctx.Done():
			return nil
		case <-h.Dir.LowSpace(): // another program has filled the disk, and each append now costs some of the reserve
		case <-time.After(spaceCheckInterval(free, h.MinFreeBytes)):
		}
	}
}

// AwaitCaughtUp returns once this node can help every range placed on it to commit.
func (h *Host) AwaitCaughtUp(ctx context.Context) error { return h.awaitNone(ctx, h.set.Behind) }

// Leave hands the node's ranges to other owners, so that stopping fails no call.
func (h *Host) Leave() {
	h.leaving.Store(true)
	h.statusChanged()
	ctx, cancel := context.WithTimeout(h.ctx, handoverTimeout)
	defer cancel()
	if h.awaitNone(ctx, h.set.PendingHandovers) != nil && h.ctx.Err() == nil {
		h.Log.Warn("stopping before every range was handed over; the rest will fail over")
	}
}

func (h *Host) awaitNone(ctx context.Context, count func() int) error {
	for {
		n, err := query(ctx, h, func() (int, error) { return count(), nil })
		if err != nil || n == 0 {
			return err
		}
		if !process.Sleep(ctx, pollInterval) {
			return ctx.Err()
		}
	}
}
