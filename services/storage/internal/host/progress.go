package host

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

func (h *Host) serveProgress(mux mesh.Mux) {
	storagerpc.RangeProgress.Serve(mux, h.progress)
	storagerpc.RangeProgressWatch.Serve(mux, h.watchProgress)
	storagerpc.RangeProgressCopy.Serve(mux, h.progressCopy)
	storagerpc.RangeCount.Serve(mux, h.count)
	storagerpc.RangeStretch.Serve(mux, h.stretch)
}

func (h *Host) progress(ctx context.Context, call storagerpc.ProgressCall) (storagerpc.ProgressAnswer, error) {
	return askOwner(ctx, h, call.Range, func(o *replica.Owner, reply func(storagerpc.ProgressAnswer, error)) {
		o.Progress(call, h.now(), reply)
	})
}

func (h *Host) progressCopy(ctx context.Context, w storagerpc.ProgressWatch) (api.ProgressReplica, error) {
	return query(ctx, h, func() (api.ProgressReplica, error) {
		return h.set.ProgressCopy(w.Range, w.Resource, h.now())
	})
}

func (h *Host) count(ctx context.Context, scan storagerpc.Scan) (count uint64, err error) {
	lease := h.budgets.reads.Lease(scan.For)
	defer lease.Release()
	err = h.read(ctx, scan.Range, scan.Index, func(kept replica.Retained) (err error) {
		count, err = h.Store.Count(admitEach(ctx, lease), kept, scan)
		return err
	})
	return count, err
}

// watchProgress sleeps until a change wakes it. Its caller bounds the wait.
func (h *Host) watchProgress(ctx context.Context, w storagerpc.ProgressWatch) (rpc.Nothing, error) {
	changed, err := askOwner(ctx, h, w.Range, func(o *replica.Owner, reply func(<-chan struct{}, error)) {
		reply(o.WatchProgress(w), nil)
	})
	if changed == nil {
		return rpc.Nothing{}, err
	}
	select {
	case <-changed:
		return rpc.Nothing{}, nil
	case <-ctx.Done():
		return rpc.Nothing{}, ctx.Err()
	case <-h.ctx.Done():
		return rpc.Nothing{}, errStopping
	}
}
