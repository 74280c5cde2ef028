package feeds

import (
	"context"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// reportTimeout bounds the wait for one node's report on itself.
const reportTimeout = time.Second

// Report is one replica's view of its range, or why there is none.
type Report struct {
	storagerpc.ReplicaReport
	Err error
}

// Reports asks each of a range's stores, and answers in their order.
func (r *Router) Reports(ctx context.Context, rng catalog.Range) []Report {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	reports := make([]Report, len(rng.Stores))
	call := storagerpc.RangeCall{Range: rng.ID}
	var asking sync.WaitGroup
	for i, store := range rng.Stores {
		asking.Go(func() {
			report, err := storagerpc.RangeReport.Call(ctx, r.calls, r.addr(store), call)
			reports[i] = Report{ReplicaReport: report, Err: err}
		})
	}
	asking.Wait()
	return reports
}

// Recover has a range go on from the copy on one store.
func (r *Router) Recover(ctx context.Context, rng catalog.Range, survivor catalog.StoreID) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	_, err := storagerpc.RangeRecover.Call(ctx, r.calls, r.addr(survivor), storagerpc.RangeCall{Range: rng.ID})
	return err
}

// Holding asks a store what it keeps.
func (r *Router) Holding(ctx context.Context, store catalog.StoreID) (api.Holding, error) {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	return storagerpc.StoreHolding.Call(ctx, r.calls, r.addr(store), rpc.Nothing{})
}
