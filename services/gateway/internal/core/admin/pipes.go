package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
)

const (
	// workerTimeout bounds a wait on pipes workers, and workerPoll paces one that asks again.
	workerTimeout = 3 * time.Second
	workerPoll    = 10 * time.Millisecond
	// reportsPerCall keeps an answer within a bus message.
	reportsPerCall = 100
)

// pipeReports has an entry for every Pipe. Where no worker speaks for one, the entry says so.
func (s Service) pipeReports(ctx context.Context, pipes []catalog.Pipe, hold bool) map[uuid.UUID]pipesrpc.PipeReport {
	ctx, cancel := context.WithTimeout(ctx, workerTimeout)
	defer cancel()
	reports := map[uuid.UUID]pipesrpc.PipeReport{}
	byWorker := map[string][]uuid.UUID{}
	for _, pipe := range pipes {
		if pipe.Worker == "" {
			reports[pipe.ID] = blocked("no pipes worker is running; start one with `whitewater pipes`")
			continue
		}
		reports[pipe.ID] = pipesrpc.PipeReport{PipeProgress: api.PipeProgress{State: api.PipeStarting}}
		byWorker[pipe.Worker] = append(byWorker[pipe.Worker], pipe.ID)
	}
	const silent = "its worker %s does not answer; another takes over within seconds, if one is running"
	var asking sync.WaitGroup
	var mu sync.Mutex
	for worker, all := range byWorker {
		for ids := range slices.Chunk(all, reportsPerCall) {
			asking.Go(func() {
				theirs, err := s.Peers.PipeReports(ctx, worker, pipesrpc.PipeQuery{Pipes: ids, Hold: hold})
				mu.Lock()
				defer mu.Unlock()
				if err == nil {
					maps.Copy(reports, theirs)
					return
				}
				for _, id := range ids {
					reports[id] = blocked(fmt.Sprintf(silent, worker))
				}
			})
		}
	}
	asking.Wait()
	return reports
}

// PipeReports asks the workers how some Pipes stand.
func (s Service) PipeReports(ctx context.Context, pipes []catalog.Pipe) map[uuid.UUID]pipesrpc.PipeReport {
	return s.pipeReports(ctx, pipes, false)
}

func blocked(problem string) pipesrpc.PipeReport {
	return pipesrpc.PipeReport{
		PipeProgress: api.PipeProgress{State: api.PipeBlocked, Problem: problem},
		Telemetry:    api.PipeTelemetry{LastError: &problem},
	}
}

func (s Service) addPipeProgress(ctx context.Context, access catalog.Access, views []api.Pipe) {
	state := s.Catalog.State()
	pipes := make([]catalog.Pipe, len(views))
	for i, view := range views {
		pipes[i], _ = state.Pipes.Get(view.ID)
	}
	// A record is pending before it leaves the backlog, so in this order none is overlooked.
	backlogs := s.Consume.PipeBacklogs(ctx, state, pipes)
	sequences := s.sourceSequences(ctx, state, pipes)
	reports := s.pipeReports(ctx, pipes, false)
	for i, pipe := range pipes {
		report := reports[pipe.ID]
		if sequences[i] != nil {
			backlogs[i] = new(changesBehind(*sequences[i], report))
		}
		views[i].PipeProgress = report.PipeProgress
		if report.Counts != nil && report.Counts.LastSkip != "" && !access.MaySeeRecordsOf(pipe) {
			views[i].Counts = new(*report.Counts)
			views[i].Counts.LastSkip = "withheld, since this key may not read the Pipe's source"
		}
		views[i].Retrying = report.Counts != nil && report.Retries < pipe.Retries
		if views[i].Retrying {
			report.Pending = max(report.Pending, 1)
		}
		if backlogs[i] != nil {
			views[i].Lag = new(*backlogs[i] + uint64(max(report.Pending, 0)))
		}
	}
}

func (s Service) describePipe(ctx context.Context, access catalog.Access, name string) (api.Result, error) {
	row, err := access.Pipe(name)
	if err != nil {
		return api.Result{}, err
	}
	views := []api.Pipe{access.PipeView(row)}
	s.addPipeProgress(ctx, access, views)
	return catalog.NewResult("DESCRIBE", views[0], "Pipe %s", name), nil
}

// PipeDemand counts the work of every Pipe.
func (s Service) PipeDemand(ctx context.Context, node string) (api.PipeDemand, error) {
	state := s.Catalog.State()
	return consume.PipeDemand(state, node, s.pipeReports(ctx, slices.Collect(state.Pipes.All()), false)), nil
}

// awaitPipe waits a little for a Pipe that is not blocked to meet a condition.
func (s Service) awaitPipe(ctx context.Context, pipe catalog.Pipe, hold bool, met func(pipesrpc.PipeReport) bool) {
	ctx, cancel := context.WithTimeout(ctx, workerTimeout)
	defer cancel()
	for {
		report := s.pipeReports(ctx, []catalog.Pipe{pipe}, hold)[pipe.ID]
		if report.State == api.PipeBlocked || met(report) || !process.Sleep(ctx, workerPoll) {
			return
		}
	}
}

func hasStarted(r pipesrpc.PipeReport) bool { return r.State != api.PipeStarting }

func hasSettled(r pipesrpc.PipeReport) bool { return hasStarted(r) && r.Pending == 0 && !r.Unsettled }

// execute sends a change to control. One that bears on a Pipe also waits for what its caller would
// take to be done: that NOW has been fixed, or that the batch under way has finished.
func (s Service) execute(ctx context.Context, statement controlrpc.Statement) (controlrpc.Executed, error) {
	command := statement.Command.Command
	before := s.Catalog.State()
	drop, _ := command.(api.Drop)
	dropped, isPipe := before.Pipes.Named(drop.Name)
	dropping := isPipe && drop.Kind == api.KindPipe && passes(before, statement)
	if dropping {
		s.awaitPipe(ctx, dropped, true, hasSettled)
	}
	executed, err := s.Peers.Execute(ctx, statement)
	if err != nil {
		return executed, err
	}
	after := s.Catalog.State()
	switch c := command.(type) {
	case api.DefinePipe:
		pipe, _ := after.Pipes.Named(c.Name)
		if sub, _ := after.Subscriptions.Get(pipe.Subscription); sub.Start.Kind == api.StartNow {
			s.awaitPipe(ctx, pipe, false, hasStarted)
		}
	case api.AlterStateStore:
		return s.awaitAltered(ctx, statement, executed)
	case api.PausePipe:
		pipe, _ := after.Pipes.Named(c.Name)
		s.awaitPipe(ctx, pipe, false, hasSettled)
	case api.Drop:
		leftBehind := !dropped.FollowsStore() && !after.IsDropped(dropped.Subscription)
		if dropping && after.IsDropped(dropped.ID) && leftBehind {
			_ = s.Consume.Detach(ctx, dropped) // if this fails, storage does it once it hears of the drop
		}
	}
	return executed, nil
}
