package host

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/logstore"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

func (h *Host) kept(ctx context.Context, rng uuid.UUID, through uint64) (replica.Retained, error) {
	return query(ctx, h, func() (replica.Retained, error) { return h.set.Readable(rng, through) })
}

// read runs a read of a range's committed log, off the loop. If it meets a
// damaged entry it has that repaired, and tells the caller to ask again.
func (h *Host) read(ctx context.Context, rng uuid.UUID, through uint64, read func(replica.Retained) error) error {
	kept, err := h.kept(ctx, rng, through)
	if err != nil {
		return err
	}
	if err := h.beginRead(); err != nil {
		return err
	}
	defer h.working.Done()
	err = read(kept)
	bad, ok := errors.AsType[*logstore.BadEntryError](err)
	if !ok {
		return err
	}
	if now, err := h.kept(ctx, rng, 0); err != nil || now.Log != kept.Log || bad.Index <= now.Cut.Index {
		return &rpc.RedirectError{Reason: "records expired or moved while they were being read"}
	}
	h.repair(ctx, kept, bad)
	return api.Errorf(api.Damaged, "a stored batch is damaged, and no replica that can be reached has an intact copy").
		WithRemedy("bring back every storage node; a damaged copy is then replaced by itself")
}

func (h *Host) scan(
	ctx context.Context, scan storagerpc.Scan, emit func(batch.Stamped) error,
) (next uint64, err error) {
	lease := h.budgets.reads.Lease(scan.For)
	defer lease.Release()
	if err := lease.Take(ctx, scanBytes); err != nil {
		return 0, err
	}
	err = h.read(ctx, scan.Range, scan.Index, func(kept replica.Retained) (err error) {
		if scan.After.Stamp < kept.Cut.Through {
			return storagerpc.Expired(kept.Range.Parent, kept.Cut.Through)
		}
		next, err = h.Store.Scan(admitScan(ctx, lease, scan), kept, scan, emit)
		return err
	})
	return next, err
}

func (h *Host) stretch(ctx context.Context, scan storagerpc.Scan) (stretch storagerpc.Stretch, err error) {
	lease := h.budgets.reads.Lease(scan.For)
	defer lease.Release()
	err = h.read(ctx, scan.Range, scan.Index, func(kept replica.Retained) (err error) {
		// Otherwise a range that had lost its records would seem to have had none.
		if scan.After.Stamp < kept.Cut.Through {
			return storagerpc.Expired(kept.Range.Parent, kept.Cut.Through)
		}
		stretch, err = h.Store.Stretch(admitEach(ctx, lease), kept, scan)
		return err
	})
	return stretch, err
}

// repair replaces a damaged committed entry with a peer's copy. The replica never
// doubted that it had the entry, so it keeps its vote.
func (h *Host) repair(ctx context.Context, kept replica.Retained, bad *logstore.BadEntryError) {
	rng := kept.Range.ID
	// Two nodes with the same entry damaged would otherwise ask each other for ever.
	if _, busy := h.repairing.LoadOrStore(rng, true); busy {
		return
	}
	defer h.repairing.Delete(rng)
	// Damage often runs on, so the entries that come with it are looked at too.
	fetch, _ := query(ctx, h, func() (replica.Fetch, error) {
		return h.set.Refetch(rng, bad.Index, max(bad.Index, kept.Head.Index)), nil
	})
	if len(fetch.Sources) == 0 {
		return
	}
	got, err := h.network.Fetch(ctx, fetch)
	if err != nil {
		h.Log.Error("a log entry is damaged, and cannot be replaced yet", "range", rng, "entry", bad, "error", err)
		return
	}
	entries := slices.DeleteFunc(got.Entries, func(e *raftpb.Entry) bool {
		_, err := h.Store.Entries(kept.Log, e.GetIndex(), e.GetIndex(), 1)
		return err == nil
	})
	h.committer.do(h.ctx, func() error { return h.Store.Repair(kept.Log, entries) })
	h.Log.Warn("replaced damaged log entries with a peer's copies", "range", rng, "first", bad, "count", len(entries))
}
