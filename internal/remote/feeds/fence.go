package feeds

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Fence returns once no range of the Feed can take what the fence shuts out,
// whatever some gateway still believes.
func (r *Router) Fence(ctx context.Context, fence catalog.Fence) error {
	if fence.Writer == uuid.Nil && !fence.Seal {
		return r.awaitDeleted(ctx, fence.Ranges)
	}
	_, err := onLayout(r, fence.Feed, func(l *layout) ([]rpc.Nothing, error) {
		return eachRange(ctx, l.writable, func(ctx context.Context, i int) (rpc.Nothing, error) {
			rng := l.writable[i]
			call := storagerpc.Fence{Range: rng.ID, Writer: fence.Writer, Floor: fence.Floor, Seal: fence.Seal}
			return ask(ctx, r, rng, storagerpc.RangeFence, call)
		})
	})
	if errors.Is(err, api.NotFound) {
		return nil // a dropped Feed takes nothing
	}
	return err
}

// awaitDeleted waits until a majority of each dropped range's replicas are gone from
// disk. That needs neither an owner nor free space, and leaves no quorum.
func (r *Router) awaitDeleted(ctx context.Context, ids []uuid.UUID) error {
	state := r.catalog()
	ranges := make([]catalog.Range, len(ids))
	for i, id := range ids {
		row, known := state.Ranges.Get(id)
		if !known {
			// This is a late retry, and the catalog has forgotten where the range was.
			return r.Probe(ctx)
		}
		ranges[i] = row
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	_, err := eachRange(ctx, ranges, func(ctx context.Context, i int) (rpc.Nothing, error) {
		return rpc.Nothing{}, r.settleMajority(ctx, ranges[i].Stores, state.Version)
	})
	return err
}

// Probe returns nil if most of the storage nodes in use answer, and have the catalog's present rows.
func (r *Router) Probe(ctx context.Context) error {
	state := r.catalog()
	var stores []catalog.StoreID
	for node := range state.Nodes.All() {
		stores = append(stores, node.ID)
	}
	if len(stores) < catalog.Copies {
		return fmt.Errorf("%d of the first %d storage nodes have registered", len(stores), catalog.Copies)
	}
	// One that died long ago, and was never retired, has had its replicas rebuilt elsewhere.
	if holders := holdersIn(state); len(holders) >= catalog.Copies {
		stores = slices.Collect(maps.Keys(holders))
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	return r.settleMajority(ctx, stores, state.Version)
}

func holdersIn(state catalog.State) map[catalog.StoreID]bool {
	holders := map[catalog.StoreID]bool{}
	for rng := range state.Ranges.Since(0) {
		if rng.Dropped {
			continue
		}
		for _, store := range rng.Stores {
			holders[store] = true
		}
	}
	return holders
}

// settleMajority returns once most of the stores have acted on the catalog's version.
func (r *Router) settleMajority(ctx context.Context, stores []catalog.StoreID, version catalog.Version) error {
	answers := make(chan error, len(stores))
	for _, store := range stores {
		go func() {
			_, err := storagerpc.StoreSettle.Call(ctx, r.calls, r.addr(store), version)
			answers <- err
		}()
	}
	var failure error
	needed := len(stores)/2 + 1
	for range stores {
		if err := <-answers; err != nil {
			failure = err
			continue
		}
		needed--
		if needed == 0 {
			return nil
		}
	}
	return api.Errorf(api.Unavailable, "too few storage nodes answer: %v", failure)
}
