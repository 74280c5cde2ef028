// Package feeds appends to Feeds and reads them, hiding that a Feed is many
// ranges on many nodes. It cuts batches per range, finds owners and follows
// them through failover, closes time, and merges ranges into the Feed's one order.
//
// It needs only a copy of the catalog, so nothing here waits on control.
package feeds

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// searchTimeout is how long a call goes on looking for an owner that can serve it.
	searchTimeout = 5 * time.Second
	// attemptTimeout is how long one node may take over one call.
	attemptTimeout = 4 * time.Second
	// The pause between attempts doubles from minPause to maxPause.
	minPause = 2 * time.Millisecond
	maxPause = 64 * time.Millisecond
)

// Router reaches the ranges of any Feed. It is safe for concurrent use.
type Router struct {
	catalog func() catalog.State
	appends *AppendStreams
	// Small calls never queue behind bulk data: each has its own connections.
	calls rpc.Caller
	scans rpc.Downloader

	mu      sync.RWMutex
	owners  map[uuid.UUID]catalog.StoreID // only where not the preferred one
	layouts map[uuid.UUID]*layout
}

// NewRouter routes by the catalog that current returns. Its connections end with ctx.
func NewRouter(ctx context.Context, identity *mesh.Identity, current func() catalog.State) *Router {
	return &Router{
		catalog: current,
		appends: NewAppendStreams(ctx, identity),
		calls:   mesh.NewClient(ctx, identity),
		scans:   mesh.NewClient(ctx, identity),
		owners:  map[uuid.UUID]catalog.StoreID{},
		layouts: map[uuid.UUID]*layout{},
	}
}

// owner is the store that last served the range.
func (r *Router) owner(rng catalog.Range) catalog.StoreID {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if store, ok := r.owners[rng.ID]; ok {
		return store
	}
	return rng.Stores[0]
}

func (r *Router) remember(rng catalog.Range, store catalog.StoreID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.owners) >= maxLayouts {
		clear(r.owners)
	}
	if store == rng.Stores[0] {
		delete(r.owners, rng.ID)
	} else {
		r.owners[rng.ID] = store
	}
}

func (r *Router) addr(store catalog.StoreID) string {
	found, _ := r.catalog().Nodes.Get(store)
	return found.Addr
}

// atOwner repeats a call until the range's owner answers it for good. It returns
// errEnded if the call now belongs with other ranges.
func atOwner[Response any](
	ctx context.Context, r *Router, rng catalog.Range, call func(ctx context.Context, addr string) (Response, error),
) (response Response, err error) {
	first := r.owner(rng)
	search := nodeSearch{router: r, rng: rng, store: first}
	err = search.run(ctx, func(addr string) (err error) {
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		response, err = call(ctx, addr)
		mayHaveEnded := err != nil && rng.End == nil && !errors.Is(err, api.Refused)
		if mayHaveEnded && r.hasEnded(rng, err) {
			return errEnded
		}
		return err
	})
	if err == nil && search.store != first {
		r.remember(rng, search.store)
	}
	return response, err
}

// ask is atOwner for a JSON call.
func ask[Request, Response any](
	ctx context.Context, r *Router, rng catalog.Range, route rpc.Route[Request, Response], request Request,
) (Response, error) {
	return atOwner(ctx, r, rng, func(ctx context.Context, addr string) (Response, error) {
		return route.Call(ctx, r.calls, addr, request)
	})
}

// askEvenIfEnded is ask for a call that a range serves even after it has ended.
func askEvenIfEnded[Request, Response any](
	ctx context.Context, r *Router, rng catalog.Range, route rpc.Route[Request, Response], request Request,
) (Response, error) {
	rng.End = &catalog.RangeEnd{}
	return ask(ctx, r, rng, route, request)
}

// eachRange calls for every range at once, and returns the answers in order or
// the first failure.
func eachRange[Response any](
	ctx context.Context, ranges []catalog.Range, call func(ctx context.Context, i int) (Response, error),
) ([]Response, error) {
	if len(ranges) == 1 {
		response, err := call(ctx, 0)
		return []Response{response}, err
	}
	responses := make([]Response, len(ranges))
	group, ctx := errgroup.WithContext(ctx)
	for i := range ranges {
		group.Go(func() (err error) {
			responses[i], err = call(ctx, i)
			return err
		})
	}
	return responses, group.Wait()
}
