package host

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/batch"
	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/logstore"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// read runs a read of a range's committed log, off the loop. If it meets a
// damaged entry it has that mended, and tells the caller to ask again.
func (h *Host) read(ctx context.Context, rng uuid.UUID, through uint64, read func() error) error {
	if _, err := query(ctx, h, func() (rpc.Nothing, error) { return rpc.Nothing{}, h.set.Readable(rng, through) }); err != nil {
		return err
	}
	if err := h.enter(); err != nil {
		return err
	}
	defer h.working.Done()
	err := read()
	if bad, ok := errors.AsType[*logstore.BadEntryError](err); ok {
		h.mend(ctx, bad, through)
		return api.Errorf(api.Damaged, "a stored batch is damaged, and no replica that can be reached has an intact copy").
			WithRemedy("bring back every storage node; a damaged copy is then replaced by itself")
	}
	return err
}

func (h *Host) scan(ctx context.Context, scan rpc.Scan, emit func(batch.Stamped) error) error {
	return h.read(ctx, scan.Range, scan.Index, func() error { return h.Store.Scan(scan, emit) })
}

func (h *Host) readEntries(ctx context.Context, rng uuid.UUID, from, through uint64, maxBytes int) (entries []*raftpb.Entry, err error) {
	err = h.read(ctx, rng, through, func() (err error) {
		entries, err = h.Store.Entries(rng, from, through, maxBytes)
		return err
	})
	return entries, err
}

// mend replaces a damaged committed entry with a peer's copy. The replica never
// doubted that it had the entry, so it keeps its vote.
func (h *Host) mend(ctx context.Context, bad *logstore.BadEntryError, through uint64) {
	// Two nodes with the same entry damaged would otherwise ask each other for ever.
	if _, busy := h.mending.LoadOrStore(bad.Range, true); busy {
		return
	}
	defer h.mending.Delete(bad.Range)
	sources, _ := query(ctx, h, func() ([]catalog.StoreID, error) { return h.set.Sources(bad.Range), nil })
	if len(sources) == 0 {
		return
	}
	entries, err := h.network.Fetch(ctx, replica.Fetch{Range: bad.Range, Sources: sources, From: bad.Index, Through: through})
	if err != nil {
		h.Log.Error("a log entry is damaged, and cannot be replaced yet", "entry", bad, "error", err)
		return
	}
	// Damage often runs on, so the entries that came with it are looked at too.
	entries = slices.DeleteFunc(entries, func(e *raftpb.Entry) bool {
		_, err := h.Store.Entries(bad.Range, e.GetIndex(), e.GetIndex(), 1)
		return err == nil
	})
	h.committer.do(h.ctx, func() error { return h.Store.Mend(bad.Range, entries) })
	h.Log.Warn("replaced damaged log entries with a peer's copies", "first", bad, "count", len(entries))
}
