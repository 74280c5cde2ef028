package consume

import (
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// PipeBacklogs counts, for each Pipe, the records that it has yet to take from its Subscription. One that cannot
// be had is nil, as is that of a Pipe without a Subscription.
func (s Service) PipeBacklogs(ctx context.Context, state catalog.State, pipes []catalog.Pipe) []*uint64 {
	backlogs := make([]*uint64, len(pipes))
	describeEach(ctx, len(pipes), func(ctx context.Context, i int) {
		if pipes[i].FollowsStore() {
			return
		}
		if n, err := s.pipeBacklog(ctx, state, pipes[i]); err == nil {
			backlogs[i] = &n
		}
	})
	return backlogs
}

func (s Service) pipeBacklog(ctx context.Context, state catalog.State, pipe catalog.Pipe) (total uint64, err error) {
	sub, _ := state.Subscriptions.Get(pipe.Subscription)
	answer, err := s.Subscription(sub).inspect(ctx, false)
	if err != nil {
		return 0, err
	}
	sources := state.InputsOf(pipe)
	horizons, err := s.horizons(ctx, sources)
	if err != nil {
		return 0, err
	}
	for _, source := range sources {
		// What a Feed takes after it has left the Domain is not the Pipe's.
		if source.Until != 0 {
			continue
		}
		start := feedView(answer.Subscription, source.ID).Start(order.EveryWindow())
		n, err := s.Router.Count(ctx, horizons[source.ID], feeds.Past(start))
		if err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}

// CheckShared refuses members to the Subscription that a Pipe has made for itself.
func (sub Subscription) CheckShared() error { return sub.service.Catalog.State().CheckShared(sub.row) }

// Detach shuts a dropped Pipe out of its Subscription, which takes back the records that it has not written.
func (s Service) Detach(ctx context.Context, pipe catalog.Pipe) error {
	args := storagerpc.SubscriptionCall{Taker: storagerpc.Taker{Pipe: pipe.ID}}
	call := storagerpc.ProgressCall{Resource: pipe.Subscription, Op: storagerpc.OpDetach, Subscription: &args}
	_, err := s.Router.Progress(ctx, call)
	return err
}

// PipeDemand lays out what the workers have reported.
func PipeDemand(state catalog.State, node string, reports map[uuid.UUID]pipesrpc.PipeReport) api.PipeDemand {
	demand := api.PipeDemand{
		DemandScope: api.DemandScope{Node: node, Scope: "the whole Riverbed, since each Pipe's worker took it on"},
		Pipes:       []api.PipeDemandRow{}, Domains: api.DomainCounts{},
	}
	for pipe := range state.Pipes.All() {
		domain, _ := state.Domains.Get(pipe.Parent)
		report := reports[pipe.ID]
		row := api.PipeDemandRow{
			Pipe: pipe.Name, Domain: domain.Name, Operation: pipe.Operation.Kind, Stage: state.PipeView(pipe).Stage,
			Backfilling: report.Backfilling, PipeTelemetry: report.Telemetry,
		}
		if report.Telemetry != (api.PipeTelemetry{}) {
			row.Telemetry = &report.Telemetry
		}
		demand.Pipes = append(demand.Pipes, row)
		addUp(demand.Domains, domain.Name, api.ListPipes, &report.Telemetry.PipeCounters)
	}
	return demand
}
