package admin

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
)

// maxSequenceCalls stores are asked for their sequences at once.
const maxSequenceCalls = 16

// sourceSequences has the sequence of each Pipe's source StateStore, once that has all that has been acknowledged.
// It is nil if there is no such store, or it cannot say.
func (s Service) sourceSequences(ctx context.Context, state catalog.State, pipes []catalog.Pipe) []*uint64 {
	ctx, cancel := context.WithTimeout(ctx, workerTimeout)
	defer cancel()
	sequences := make([]*uint64, len(pipes))
	var asking errgroup.Group
	asking.SetLimit(maxSequenceCalls)
	for i, pipe := range pipes {
		store, ok := state.StateStores.Get(pipe.Source)
		if !ok {
			continue
		}
		call := indexrpc.RowCall{Strict: !state.IsDropped(store.Feed), Wait: workerTimeout / 2}
		asking.Go(func() error {
			rows, err := s.Query.Router.Read(ctx, store, indexrpc.RowQuery{Call: call})
			if err == nil && !rows.Progress.Partial {
				sequences[i] = &rows.Progress.Sequence
			}
			return nil
		})
	}
	_ = asking.Wait() // none fails
	return sequences
}

// changesBehind counts a store's changes that a Pipe has yet to read. It is never zero while rows are left to read.
func changesBehind(sequence uint64, report pipesrpc.PipeReport) uint64 {
	behind := sequence - min(sequence, report.Sequence)
	if report.Rebuilding || report.Counts == nil || !hasStarted(report) {
		return max(behind, 1)
	}
	return behind
}
