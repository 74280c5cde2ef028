package host

import (
	"context"
	"time"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/peer"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// maxFetches is how many ranges catch up at once. Others wait their turn.
const maxFetches = 4

// fetch carries out one step of a catch-up. New replicas take turns in a lane of
// their own, which keeps to the bandwidth budget and delays no voter.
func (h *Host) fetch(f *replica.Fetch) {
	lane := h.fetchSlots
	if f.Move {
		lane = h.moveSlot
	}
	lane <- struct{}{}
	defer func() { <-lane }()
	began := time.Now()
	got, err := h.network.Fetch(h.ctx, *f)
	if err != nil && h.ctx.Err() == nil {
		h.Log.Warn("a replica cannot catch up yet", "range", f.Range, "from", f.From, "error", err)
	}
	bytes := 0
	for _, e := range got.Entries {
		bytes += len(e.GetData())
	}
	h.post(func() { h.set.Fetched(f, got, err) })
	if f.Move {
		budgeted := time.Duration(bytes) * time.Second / time.Duration(h.MoveBytesPerSecond)
		process.Sleep(h.ctx, budgeted-time.Since(began))
	}
}

// answerFetch may return some entries together with an error.
func (h *Host) answerFetch(ctx context.Context, f replica.Fetch) (got replica.Fetched, err error) {
	if _, err := query(ctx, h, func() (replica.Retained, error) { return h.set.Fetchable(f) }); err != nil {
		return got, err
	}
	err = h.read(ctx, f.Range, f.Through, func(kept replica.Retained) (err error) {
		switch {
		case f.RequestsAfter != nil:
			got.Requests, err = h.Store.Requests(kept.Range.Parent, *f.RequestsAfter, func(r dedup.Request) bool {
				return kept.Range.Span.Holds(r.Position.Window) && r.Position.Stamp > kept.Cut.Through
			})
			// The ids go when the replica does, and a page that lacked some would pass for whole.
			if now, gone := h.kept(ctx, f.Range, 0); gone != nil || now.Log != kept.Log {
				return &rpc.RedirectError{Reason: "a replica moved while its request ids were being read"}
			}
		case f.From <= kept.Cut.Index:
			got.Snapshot, err = query(ctx, h, func() (*replica.Snapshot, error) { return h.set.Snapshot(f.Range) })
		default:
			lease := h.budgets.catchUp.Lease(f.Range)
			context.AfterFunc(ctx, lease.Release) // once the answer has been sent
			got.Entries, err = h.Store.EntriesWithin(admitAll(ctx, lease), kept.Log, f.From, f.Through, peer.FetchBytes)
		}
		return err
	})
	return got, err
}
