package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// A Pipe is asked how it stands every pipePoll, until it has taken in no record for pipePatience.
const (
	pipePoll     = 50 * time.Millisecond
	pipePatience = 15 * time.Second
)

// awaitTable waits for the Pipes that keep their totals in a store, as far as the caller may see them.
func awaitTable(cmd *cobra.Command, c *client.Client, store string) error {
	pipes, err := c.Pipes(cmd.Context())
	for _, pipe := range pipes {
		if err == nil && pipe.Operation.Kind == api.OperationWindow && pipe.OutputStore == store {
			err = awaitTotals(cmd, c, pipe)
		}
	}
	return err
}

// awaitTotals waits until a Pipe has taken in the records that it had yet to read, and says so if it does not.
func awaitTotals(cmd *cobra.Command, c *client.Client, pipe api.Pipe) (err error) {
	waiting := backlog{moved: time.Now()}
	for !waiting.isCleared(pipe.PipeProgress, time.Now()) {
		if pipe.Stage == api.PipePaused || time.Since(waiting.moved) > pipePatience {
			cmd.PrintErrf("warning: these totals lack records that Pipe %s has yet to take in; it is %s\n",
				render.Line(pipe.Name), pipe.State)
			return nil
		}
		time.Sleep(pipePoll)
		if pipe, err = c.Pipe(pipe.Name).Describe(cmd.Context()); err != nil {
			return err
		}
	}
	return nil
}

// backlog is what a Pipe had yet to read when it first said. Under steady writes its lag may never be zero.
type backlog struct {
	consumed, until uint64
	// moved is when consumed last changed.
	moved time.Time
}

func (b *backlog) isCleared(pipe api.PipeProgress, now time.Time) bool {
	if pipe.Lag == nil || pipe.State == api.PipeStarting {
		return false
	}
	if pipe.Counts == nil {
		return *pipe.Lag == 0
	}
	b.until = cmp.Or(b.until, pipe.Counts.Consumed+*pipe.Lag)
	if b.consumed != pipe.Counts.Consumed {
		b.consumed, b.moved = pipe.Counts.Consumed, now
	}
	return *pipe.Lag == 0 || b.consumed >= b.until
}
