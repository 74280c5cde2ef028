package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func pipeCommand(g *globals) *cobra.Command {
	change := func(use, short string, build func(args []string) api.Command) *cobra.Command {
		example := "wwctl pipe " + strings.NewReplacer("NAME", "shop.revenue", "WORKER", "node-2").Replace(use)
		cmd := newCommand(use, short, example)
		cmd.ValidArgsFunction = g.completeNames(api.ListPipes)
		return statementCommand(g, cmd, func(args []string) (api.Command, error) { return build(args), nil })
	}
	cmd := newCommand("pipe", "Watch and look after Pipes",
		"wwctl -e 'CREATE PIPE shop.revenue FROM FEED shop.orders WINDOW 1m SUM JSON total'",
		"wwctl pipe windows shop.revenue")
	describe := newCommand("describe NAME", "Show a Pipe's definition, lag, counts and any problem",
		"wwctl pipe describe shop.revenue")
	ask := func(ctx context.Context, c *client.Client, name string) (api.Pipe, error) {
		return c.Pipe(name).Describe(ctx)
	}
	return group(cmd,
		listPipesCommand(g),
		windowsCommand(g),
		resourceReportCommand(g, describe, api.ListPipes, ask),
		rejectsCommand(g),
		retryCommand(g),
		change("pause NAME", "Stop a Pipe after the batch under way", func(args []string) api.Command {
			return api.PausePipe{Name: args[0]}
		}),
		change("resume NAME", "Let a paused Pipe go on", func(args []string) api.Command {
			return api.ResumePipe{Name: args[0]}
		}),
		change("drop NAME", "End a Pipe", func(args []string) api.Command {
			return api.Drop{Kind: api.KindPipe, Name: args[0]}
		}),
		change("move NAME WORKER", "Lease a Pipe to another worker", func(args []string) api.Command {
			return api.MovePipe{Pipe: args[0], NewOwner: args[1]}
		}),
	)
}

type pipeLine struct {
	Name      string            `json:"name"`
	Operation api.OperationKind `json:"operation"`
	State     api.PipeState     `json:"state"`
	Lag       *uint64           `json:"lag"`
	*recordCounts
	Worker  *string `json:"worker"`
	Problem string  `json:"problem,omitempty"`
}

// recordCounts are the counts that account for every record.
type recordCounts struct {
	Consumed uint64 `json:"consumed"`
	Used     uint64 `json:"used"`
	Filtered uint64 `json:"filtered"`
	Missed   uint64 `json:"missed"`
	Rejected uint64 `json:"rejected"`
}

func listPipesCommand(g *globals) *cobra.Command {
	cmd := newCommand("list", "List the Pipes, how each stands, and what became of its records", "wwctl pipe list")
	return summaryCommand(g, cmd, (*client.Client).Pipes, func(pipes []api.Pipe) []pipeLine {
		lines := []pipeLine{}
		for _, p := range pipes {
			line := pipeLine{p.Name, p.Operation.Kind, p.State, p.Lag, nil, p.ComputeOwner, p.Problem}
			if c := p.Counts; c != nil {
				line.recordCounts = &recordCounts{c.Consumed, c.Used, c.Filtered, c.Missed, c.Rejected}
			}
			lines = append(lines, line)
		}
		return lines
	})
}
