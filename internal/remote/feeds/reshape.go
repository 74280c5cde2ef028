package feeds

import (
	"context"
	"errors"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// Split returns once the range has ended, by this split or otherwise.
func (r *Router) Split(ctx context.Context, rng catalog.Range, split storagerpc.Split) error {
	_, err := ask(ctx, r, rng, storagerpc.RangeSplit, split)
	return unlessEnded(err)
}

// Merge returns once the range has made its offer, or has ended.
func (r *Router) Merge(ctx context.Context, rng catalog.Range, merge storagerpc.Merge) error {
	_, err := ask(ctx, r, rng, storagerpc.RangeMerge, merge)
	return unlessEnded(err)
}

func unlessEnded(err error) error {
	if errors.Is(err, errEnded) {
		return nil
	}
	return err
}

// Loads asks a store about the ranges that it owns.
func (r *Router) Loads(
	ctx context.Context, store catalog.StoreID, request storagerpc.LoadRequest,
) (storagerpc.Loads, error) {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	return storagerpc.StoreLoad.Call(ctx, r.calls, r.addr(store), request)
}
