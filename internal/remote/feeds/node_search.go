package feeds

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// searchRetries keeps its pauses short, because they add to the time that a failover takes.
var searchRetries = retry.Policy{MinPause: minPause, MaxPause: maxPause, FirstRetryAtOnce: true, Timeout: searchTimeout}

// nodeSearch is the search for a node that can serve one call to one range.
type nodeSearch struct {
	router *Router
	rng    catalog.Range
	// anyReplica says that the call needs no owner.
	anyReplica bool
	// store is where the next attempt goes.
	store catalog.StoreID
	// reason is the latest of the failures with the highest rank so far.
	reason error
	// gone is set if the catalog shows that the Feed was dropped, or that the range has expired.
	gone error
}

// searchReplicas begins at the owner, which is sure to have all that is committed.
func (r *Router) searchReplicas(rng catalog.Range) *nodeSearch {
	return &nodeSearch{router: r, rng: rng, anyReplica: true, store: r.owner(rng)}
}

// run repeats an attempt, on one node after another, until it succeeds or is refused for good.
func (s *nodeSearch) run(ctx context.Context, attempt func(addr string) error) error {
	loop := searchRetries.Start()
	gaveUp, err := loop.Run(ctx, func() error { return attempt(s.router.addr(s.store)) }, s.onFailure)
	switch {
	case gaveUp:
		return s.giveUp()
	case s.gone != nil:
		return s.gone
	}
	return err
}

// onFailure picks the next node to try, unless no node could do better.
func (s *nodeSearch) onFailure(failure error) retry.Action {
	if errors.Is(failure, errEnded) || errors.Is(failure, api.Refused) || errors.Is(failure, api.DiskFull) {
		return retry.Stop
	}
	s.recordFailure(failure)
	s.gone = s.refreshRange()
	if s.gone != nil {
		return retry.Stop
	}
	s.store = s.nextStore(failure)
	return retry.AfterPause
}

// refreshRange takes the range's present replicas from the catalog. It fails if the range is no more.
func (s *nodeSearch) refreshRange() error {
	state := s.router.catalog()
	if _, err := state.FeedByID(s.rng.Parent); err != nil {
		return err
	}
	row, known := state.Ranges.Get(s.rng.ID)
	if !known {
		return nil // storage has started it, and control has yet to hear
	}
	if row.Dropped {
		return storagerpc.Expired(row.Parent, row.End.Last)
	}
	s.rng = row
	return nil
}

func (s *nodeSearch) recordFailure(failure error) {
	if s.reason == nil || errorRank(failure) >= errorRank(s.reason) {
		s.reason = failure
	}
}

// errorRank ranks failures. A node's own word beats silence, and damage, of which
// only one of the nodes may know, beats the others' word that they cannot serve.
func errorRank(failure error) int {
	if _, silent := errors.AsType[*rpc.UnreachableError](failure); silent {
		return 0
	}
	if errors.Is(failure, api.Damaged) {
		return 2
	}
	return 1
}

func (s *nodeSearch) nextStore(failure error) catalog.StoreID {
	if redirect, ok := errors.AsType[*rpc.RedirectError](failure); ok && redirect.Owner != uuid.Nil {
		return redirect.Owner
	}
	if errors.Is(failure, api.Overloaded) && !s.anyReplica || errors.Is(failure, api.ProducerDisorder) {
		return s.store
	}
	stores := s.rng.Holders()
	return stores[(slices.Index(stores, s.store)+1)%len(stores)]
}

func (s *nodeSearch) giveUp() error {
	feed, _ := s.router.catalog().Feeds.Get(s.rng.Parent)
	what := "Feed " + feed.Name
	if s.rng.Purpose != catalog.ForRecords {
		what = "its " + string(s.rng.Purpose)
	}
	if refusal, ok := errors.AsType[*api.Error](s.reason); ok && refusal.Outcome == api.TryAgain {
		return refusal.WithContext("%s", what)
	}
	return api.Errorf(api.Unavailable, "%s is unavailable: %v", what, s.reason).
		WithRemedy("check that two of its three storage nodes are running and can reach each other, " +
			"then send the same request again")
}
