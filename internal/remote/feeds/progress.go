package feeds

import (
	"context"
	"errors"
	"sync"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Progress runs a call on a Reader or a Subscription, at the owner of its system range.
func (r *Router) Progress(ctx context.Context, call storagerpc.ProgressCall) (storagerpc.ProgressAnswer, error) {
	rng, err := r.catalog().SystemRange(call.Resource)
	if err != nil {
		return storagerpc.ProgressAnswer{}, err
	}
	call.Range = rng.ID
	answer, err := ask(ctx, r, rng, storagerpc.RangeProgress, call)
	if errors.Is(err, api.TryAgain) && call.Digest != 0 {
		err = api.AsError(err).WithOutcome(api.Unknown) // an earlier attempt may have been logged
	}
	return answer, err
}

// AwaitProgress returns when a resource's Version may have changed, or ctx ends.
// The caller looks again, which also finds a new owner.
func (r *Router) AwaitProgress(ctx context.Context, resource uuid.UUID, version uint64) {
	rng, err := r.catalog().SystemRange(resource)
	if err == nil {
		watch := storagerpc.ProgressWatch{Range: rng.ID, Resource: resource, Version: version}
		_, err = storagerpc.RangeProgressWatch.Call(ctx, r.calls, r.addr(r.owner(rng)), watch)
	}
	if err != nil {
		process.Sleep(ctx, maxPause)
	}
}

// ProgressCopies asks each of a system range's stores about a Subscription, and answers in their order.
func (r *Router) ProgressCopies(ctx context.Context, rng catalog.Range, resource uuid.UUID) []api.ProgressReplica {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	copies := make([]api.ProgressReplica, len(rng.Stores))
	call := storagerpc.ProgressWatch{Range: rng.ID, Resource: resource}
	var asking sync.WaitGroup
	for i, store := range rng.Stores {
		asking.Go(func() {
			replica, err := storagerpc.RangeProgressCopy.Call(ctx, r.calls, r.addr(store), call)
			if err != nil {
				replica.Error = err.Error()
			}
			node, _ := r.catalog().Nodes.Get(store)
			replica.Node = node.Name
			replica.Reachable = err == nil
			copies[i] = replica
		})
	}
	asking.Wait()
	return copies
}

// Count is how many of a Feed's records lie after a position. Its cost does not
// grow with their number.
func (r *Router) Count(ctx context.Context, h Horizon, after order.Position) (total uint64, err error) {
	after = h.start(after)
	parts := h.parts(after)
	ranges := make([]catalog.Range, len(parts))
	for i, p := range parts {
		ranges[i] = p.rng
	}
	counts, err := eachRange(ctx, ranges, func(ctx context.Context, i int) (uint64, error) {
		scan := storagerpc.Scan{Range: ranges[i].ID, Index: parts[i].end.Index, Last: parts[i].end.Last, After: after}
		scan.For = memory.From(ctx).Owner()
		return r.countRange(ctx, ranges[i], scan)
	})
	for _, n := range counts {
		total += n
	}
	return total, err
}

func (r *Router) countRange(ctx context.Context, rng catalog.Range, scan storagerpc.Scan) (count uint64, err error) {
	err = r.searchReplicas(rng).run(ctx, func(addr string) (err error) {
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		count, err = storagerpc.RangeCount.Call(ctx, r.calls, addr, scan)
		return err
	})
	return count, err
}
