package feeds

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// hunt is the search for a node that can serve one call to one range.
type hunt struct {
	router *Router
	rng    catalog.Range
	store  catalog.StoreID
	began  time.Time
	pause  time.Duration
	// reason is the latest of the most telling failures so far.
	reason error
}

// moveOn picks the next node to try after a failure, or returns the error that
// the caller should give up with.
func (h *hunt) moveOn(ctx context.Context, failure error) error {
	if errors.Is(failure, api.Refused) || errors.Is(failure, api.DiskFull) {
		return failure
	}
	h.hear(failure)
	state := h.router.catalog()
	if _, err := state.FeedByID(h.rng.Parent); err != nil {
		return err
	}
	if row, known := state.Ranges.Get(h.rng.ID); known && row.Dropped {
		return storagerpc.Expired(row.Parent, row.End.Last)
	} else if known {
		h.rng = row
	}
	h.store = nextStore(h.rng.Holders(), h.store, failure)
	if time.Since(h.began) > patience || !process.Sleep(ctx, h.pause) {
		return h.giveUp()
	}
	h.pause = min(max(2*h.pause, minPause), maxPause)
	return nil
}

func (h *hunt) hear(failure error) {
	if h.reason == nil || telling(failure) >= telling(h.reason) {
		h.reason = failure
	}
}

// telling ranks failures. A node's own word beats silence, and damage, of which
// only one of the nodes may know, beats the others' word that they cannot serve.
func telling(failure error) int {
	if _, silent := errors.AsType[*rpc.UnreachableError](failure); silent {
		return 0
	}
	if errors.Is(failure, api.Damaged) {
		return 2
	}
	return 1
}

func nextStore(stores []catalog.StoreID, tried catalog.StoreID, failure error) catalog.StoreID {
	if redirect, ok := errors.AsType[*rpc.RedirectError](failure); ok && redirect.Owner != uuid.Nil {
		return redirect.Owner
	}
	if errors.Is(failure, api.Overloaded) || errors.Is(failure, api.ProducerDisorder) {
		return tried
	}
	return stores[(slices.Index(stores, tried)+1)%len(stores)]
}

func (h *hunt) giveUp() error {
	feed, _ := h.router.catalog().Feeds.Get(h.rng.Parent)
	what := "Feed " + feed.Name
	if h.rng.Purpose != catalog.ForRecords {
		what = "its " + string(h.rng.Purpose)
	}
	if refusal, ok := errors.AsType[*api.Error](h.reason); ok && refusal.Outcome == api.TryAgain {
		return refusal.WithContext("%s", what)
	}
	return api.Errorf(api.Unavailable, "%s is unavailable: %v", what, h.reason).
		WithRemedy("check that two of its three storage nodes are running and can reach each other, then send the same request again")
}
