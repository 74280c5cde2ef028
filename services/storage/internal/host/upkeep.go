package host

import (
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/node"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// tidyInterval is how long a dropped Feed's disk space may stay in use.
	tidyInterval = 2 * time.Second
	// A scrub reads scrubBytes and then rests for scrubPause: 20 MiB a second.
	scrubBytes = 1 << 20
	scrubPause = 50 * time.Millisecond
	// maxScrubMends bounds the tries at one entry, which then waits for the next scrub.
	maxScrubMends = 2
)

// tidy gives back the space of destroyed replicas.
func (h *Host) tidy() error {
	for node.Sleep(h.ctx, tidyInterval) {
		if err := h.Store.Sweep(h.ctx, func(chore func() error) { h.committer.do(h.ctx, chore) }); err != nil {
			h.Log.Warn("cannot reclaim disk space yet", "error", err)
		}
	}
	return nil
}

// scrub reads all that is stored, slowly, to find the rot that no reader has.
// The tables come first, and at once: a bad block could hide a request id.
func (h *Host) scrub() error {
	for {
		if err := h.Store.Verify(); err != nil || !node.Sleep(h.ctx, h.ScrubInterval) {
			return err
		}
		ranges, _ := query(h.ctx, h, func() ([]uuid.UUID, error) { return h.set.Ranges(), nil })
		for _, rng := range ranges {
			h.scrubRange(rng)
		}
		h.Log.Info("checked everything stored", "ranges", len(ranges))
	}
}

func (h *Host) scrubRange(rng uuid.UUID) {
	report, _ := query(h.ctx, h, func() (rpc.ReplicaReport, error) { return h.set.Report(rng) })
	for from, failures := uint64(1), 0; from <= report.Applied && node.Sleep(h.ctx, scrubPause); {
		entries, err := h.readEntries(h.ctx, rng, from, report.Applied, scrubBytes)
		switch from += uint64(len(entries)); {
		case len(entries) > 0:
			failures = 0
		case !errors.Is(err, api.Damaged):
			return
		default:
			if failures++; failures == maxScrubMends {
				from, failures = from+1, 0
			}
		}
	}
}
