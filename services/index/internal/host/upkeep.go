package host

import (
	"time"

	"github.com/whitewater-go/whitewater/internal/process"
)

const (
	// upkeepInterval is how often copies are saved, and peers asked how theirs stand.
	upkeepInterval = time.Second
	// buildInterval takes its place while a finished build waits for a second copy.
	buildInterval = 50 * time.Millisecond
)

func (h *Host) wakeUpkeep() { signal(h.upkeepDue) }

// Space measures the disk and acts on what it finds, so that no one is told of a full disk that still takes rows.
func (h *Host) Space() (free, total uint64, err error) {
	free, total, err = h.Dir.Space()
	if err == nil {
		h.diskFull.Store(free < h.MinFreeBytes)
	}
	return free, total, err
}

// runUpkeep saves the copies and polls their peers, until the Host ends.
func (h *Host) runUpkeep() {
	poller := peerPoller{Host: h}
	for pause := upkeepInterval; ; pause = min(2*pause, upkeepInterval) {
		if _, _, err := h.Space(); h.check(err) != nil {
			return
		}
		replicas := h.all()
		for _, r := range replicas {
			if r.status().saveDue() {
				_ = r.save() // a full disk stalls the follower in its turn, and anything else stops the node
			}
		}
		poller.pollPeers(replicas)
		select {
		case <-h.ctx.Done():
			return
		case <-h.Dir.LowSpace(): // so that no more rows are paid for by the reserve
		case <-h.upkeepDue:
			pause = buildInterval / 2
		case <-time.After(pause):
		}
	}
}

func (h *Host) sweep() {
	for process.Sleep(h.ctx, upkeepInterval) {
		_ = h.check(h.Store.Sweep(h.ctx)) // a failure ends ctx
	}
}

// scrub looks for the damage that reads cannot see.
func (h *Host) scrub() {
	for process.Sleep(h.ctx, h.ScrubInterval) && h.check(h.Store.Verify()) == nil {
		for _, r := range h.all() {
			_ = r.audit() // damage stops the node
		}
	}
}
