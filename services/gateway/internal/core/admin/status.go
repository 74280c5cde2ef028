package admin

import (
	"context"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/diagnose"
)

// Status goes by the catalog as last heard, so that it has an answer when control has none.
// Each gathering bounds its own waits, and what has not answered in time is a fact too.
func (s Service) Status(ctx context.Context, access catalog.Access, patience time.Duration) api.Diagnosis {
	state := access.State
	facts := diagnose.Facts{Gateway: s.Observe.Node, Patience: patience, Quotas: s.domainsWithQuotas(access)}
	for pipe := range state.Pipes.All() {
		facts.Pipes = append(facts.Pipes, state.PipeView(pipe))
	}
	var gathering sync.WaitGroup
	gathering.Go(func() { facts.Cluster = s.Observe.Examine(ctx, state) })
	gathering.Go(func() { facts.Rowsets, facts.Index = s.Query.Examine(ctx, state) })
	gathering.Go(func() { facts.Consumers = s.Consume.Examine(ctx, state) })
	gathering.Go(func() { s.addPipeProgress(ctx, access, facts.Pipes) })
	gathering.Wait()
	return diagnose.Of(facts)
}

// showStatus answers SHOW STATUS which, unlike other queries, does not wait for a confirmed catalog.
func (s Service) showStatus(ctx context.Context, statement controlrpc.Statement) (controlrpc.Executed, error) {
	state := s.Catalog.State()
	access, err := check(state, statement)
	if err != nil {
		return controlrpc.Executed{}, err
	}
	diagnosis := s.Status(ctx, access, api.DefaultPatience)
	result := catalog.NewResult(api.StatusStatement, diagnosis, "%s", diagnosis.Condition)
	return controlrpc.Executed{Revision: state.Revision, Result: result}, nil
}
