package host

import (
	"errors"
	"time"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

const (
	// sweepInterval is how long dropped or expired records may keep their disk space.
	sweepInterval = 2 * time.Second
	// A scrub reads scrubBytes and then rests for scrubPause: 20 MiB a second.
	scrubBytes = 1 << 20
	scrubPause = 50 * time.Millisecond
	// A smaller read rests for less. These are what any read, and each entry, count as.
	minScrubBytes   = 16 << 10
	entryScrubBytes = 64
	// maxScrubRepairs bounds the tries at one entry, which then waits for the next scrub.
	maxScrubRepairs = 2
)

// sweep gives back the space of removed replicas and expired records. It also stops
// the node, to have its data set aside, once anything has found a rotten table.
func (h *Host) sweep() error {
	for process.Sleep(h.ctx, sweepInterval) {
		err := h.Store.Sweep(h.ctx, func(task func() error) { h.committer.do(h.ctx, task) })
		if errors.Is(err, kv.ErrTablesDamaged) {
			return err
		}
		if err != nil && h.ctx.Err() == nil {
			h.Log.Warn("cannot reclaim disk space yet", "error", err)
		}
	}
	return nil
}

// scrub reads all that is stored, slowly, to find the rot that no reader has.
func (h *Host) scrub() error {
	for process.Sleep(h.ctx, h.ScrubInterval) {
		if err := h.Store.Verify(); err != nil {
			return err
		}
		ranges, _ := query(h.ctx, h, func() ([]uuid.UUID, error) { return h.set.Ranges(), nil })
		for _, rng := range ranges {
			h.scrubRange(rng)
		}
		h.Log.Info("checked everything stored", "ranges", len(ranges))
	}
	return nil
}

func (h *Host) scrubRange(rng uuid.UUID) {
	began, _ := h.kept(h.ctx, rng, 0)
	failures := 0
	for from := uint64(1); from <= began.Applied && h.ctx.Err() == nil; {
		before := from
		bytes := minScrubBytes
		err := h.read(h.ctx, rng, began.Applied, func(kept replica.Retained) error {
			from = max(from, kept.Cut.Index+1)
			entries, err := h.Store.Entries(kept.Log, from, began.Applied, scrubBytes)
			from += uint64(len(entries))
			for _, e := range entries {
				bytes += entryScrubBytes + len(e.GetData())
			}
			return errors.Join(err, h.scrubRequests(kept.Range.Parent, entries))
		})
		process.Sleep(h.ctx, scrubPause*time.Duration(min(bytes, 2*scrubBytes))/scrubBytes)
		switch {
		case from > before:
			failures = 0
		case !errors.Is(err, api.Damaged):
			return
		default:
			failures++
			if failures == maxScrubRepairs {
				from++
				failures = 0
			}
		}
	}
}

// scrubRequests puts back any request id that the index has lost: an earlier release
// let Badger compact a rotten block away unnoticed.
func (h *Host) scrubRequests(feed uuid.UUID, entries []*raftpb.Entry) error {
	var lost []dedup.Request
	for _, raw := range entries {
		e, err := entry.Parse(raw)
		if err != nil {
			return err
		}
		for request := range dedup.Requests(e) {
			if _, found, err := h.Store.Request(feed, request.ID); !found || err != nil {
				lost = append(lost, request)
			}
		}
	}
	if len(lost) > 0 {
		h.committer.do(h.ctx, func() error { return h.Store.RepairRequests(feed, lost) })
	}
	return nil
}
