package pipes

import (
	"context"
	"sync"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/services/pipes/internal/runner"
)

// worker keeps a Runner going for each Pipe that the catalog leases to it.
type worker struct {
	name    string
	deps    runner.Dependencies
	running sync.WaitGroup

	mu     sync.Mutex
	leases map[uuid.UUID]lease
}

type lease struct {
	*runner.Runner
	epoch uint64
	end   context.CancelFunc
}

func (w *worker) run(ctx context.Context, ready func()) error {
	defer w.running.Wait()
	for {
		changed := w.deps.Catalog.Changed()
		w.reconcile(ctx)
		if w.deps.Catalog.Loaded() {
			ready()
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}

// reconcile stops the Runners whose leases have ended, and starts one for each new lease.
func (w *worker) reconcile(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	pipes := w.deps.Catalog.State().Pipes
	for id, l := range w.leases {
		if pipe, ok := pipes.Get(id); !ok || pipe.Dropped || pipe.Epoch != l.epoch {
			l.end()
			delete(w.leases, id)
		}
	}
	for pipe := range pipes.All() {
		if _, held := w.leases[pipe.ID]; !held && pipe.Worker == w.name {
			ctx, end := context.WithCancel(ctx)
			l := lease{Runner: runner.New(w.deps, pipe), epoch: pipe.Epoch, end: end}
			w.leases[pipe.ID] = l
			w.running.Go(func() { l.Run(ctx) })
		}
	}
}

func (w *worker) report(_ context.Context, query pipesrpc.PipeQuery) (map[uuid.UUID]pipesrpc.PipeReport, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	reports := map[uuid.UUID]pipesrpc.PipeReport{}
	for _, id := range query.Pipes {
		if l, held := w.leases[id]; held {
			if query.Hold {
				l.Hold()
			}
			reports[id] = l.Report()
		}
	}
	return reports, nil
}
