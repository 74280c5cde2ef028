package client

import (
	"context"
	"iter"
	"net/http"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/pane"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

// Pipe is a handle on a Pipe, by name. Making one asks nothing of the Riverbed, and goroutines may share it.
type Pipe struct {
	Name   string
	client *Client
}

// Pipe returns the handle of the Pipe with that name.
func (c *Client) Pipe(name string) Pipe { return Pipe{name, c} }

// Pipes is SHOW PIPES.
func (c *Client) Pipes(ctx context.Context) ([]api.Pipe, error) {
	return listAll[api.Pipe](ctx, c, api.ListPipes)
}

// PipeDemand counts the work of each Pipe.
func (c *Client) PipeDemand(ctx context.Context) (api.PipeDemand, error) {
	return route[none, api.PipeDemand]{method: http.MethodGet, path: api.RoutePipeDemand}.call(ctx, c, none{})
}

// Define is CREATE PIPE. The Pipe starts at once.
func (p Pipe) Define(ctx context.Context, plan PipePlan) (api.Pipe, error) {
	return RunOne[api.Pipe](ctx, p.client, plan.Command(p.Name))
}

// Describe gives the definition, and how the Pipe stands.
func (p Pipe) Describe(ctx context.Context) (api.Pipe, error) {
	return RunOne[api.Pipe](ctx, p.client, api.Describe{Kind: api.KindPipe, Name: p.Name})
}

// Pause stops the Pipe after the batch under way, and keeps its place.
func (p Pipe) Pause(ctx context.Context) error { return p.client.do(ctx, api.PausePipe{Name: p.Name}) }

// Resume undoes Pause.
func (p Pipe) Resume(ctx context.Context) error {
	return p.client.do(ctx, api.ResumePipe{Name: p.Name})
}

// Drop ends the Pipe. What it wrote to Feeds remains.
func (p Pipe) Drop(ctx context.Context) error { return p.client.Drop(ctx, api.KindPipe, p.Name) }

// MoveTo leases the Pipe to the named worker, for as long as that runs.
func (p Pipe) MoveTo(ctx context.Context, worker string) (api.PipeLease, error) {
	return RunOne[api.PipeLease](ctx, p.client, api.MovePipe{Pipe: p.Name, NewOwner: worker})
}

// pipePoll is how often a call that waits for a Pipe asks.
const pipePoll = 50 * time.Millisecond

// CatchUp blocks until the Pipe is running with no lag, so every record that was acknowledged before
// the call has taken effect. If ctx ends first, it returns ctx's error and the last description.
func (p Pipe) CatchUp(ctx context.Context) (api.Pipe, error) {
	return p.await(ctx, func(now api.Pipe) bool {
		return now.State == api.PipeRunning && now.Counts != nil && now.Lag != nil && *now.Lag == 0
	})
}

// await describes the Pipe until that meets a condition.
func (p Pipe) await(ctx context.Context, met func(api.Pipe) bool) (last api.Pipe, err error) {
	for {
		now, err := p.Describe(ctx)
		if err != nil {
			return last, err
		}
		last = now
		if met(now) {
			return now, nil
		}
		select {
		case <-time.After(pipePoll):
		case <-ctx.Done():
			return last, ctx.Err()
		}
	}
}

// Windows yields what a window's store holds, by group and then by time: the windows that have
// not been emitted or expired. A result whose Pane is -1 counts a group's late records.
func (p Pipe) Windows(ctx context.Context) iter.Seq2[api.WindowResult, error] {
	return func(yield func(api.WindowResult, error) bool) {
		pipe, err := p.Describe(ctx)
		if err == nil && pipe.Operation.Windowing == nil {
			err = api.Disallow("Pipe %s has no windows: its operation is %s", p.Name, pipe.Operation.Kind).
				WithRemedy("read its Feed %s instead", pipe.OutputFeed)
		} else if err == nil && pipe.Operation.Compute != nil {
			err = api.Disallow("Pipe %s keeps a table", p.Name).WithRemedy("read that with Totals")
		}
		if err != nil {
			yield(api.WindowResult{}, err)
			return
		}
		for stored, err := range NewStore(p.client, pipe.OutputStore, codec.Bytes(), codec.Bytes()).All(ctx) {
			if err != nil {
				yield(api.WindowResult{}, err)
				return
			}
			if row, ok := pane.ParseRow(stored.Key, stored.Value); ok {
				result := row.Result(*pipe.Operation.Windowing)
				result.StoreSequence = stored.Sequence
				if !yield(result, nil) {
					return
				}
			}
		}
	}
}
