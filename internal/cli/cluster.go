package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func healthCommand(g *globals) *cobra.Command {
	cmd := newCommand("health", "Show a gateway that can serve, or fail if there is none",
		"wwctl health --retry-for 30s")
	return reportCommand(g, cmd, (*client.Client).Health)
}

func clusterCommand(g *globals) *cobra.Command {
	members := newCommand("members", "List the nodes that are running", "wwctl cluster members")
	control := newCommand("control", "Show the control voters and their leader", "wwctl cluster control")
	metrics := newCommand("metrics", "Show what the first endpoint's node has served, and holds",
		"wwctl cluster metrics --json")
	return group(newCommand("cluster", "Look at the Riverbed's nodes", "wwctl cluster members"),
		listCommand(g, members, (*client.Client).Members),
		votersCommand(g), removeVoterCommand(g), recommendCommand(g), profileCommand(g),
		reportCommand(g, control, (*client.Client).ControlStatus),
		reportCommand(g, metrics, (*client.Client).NodeMetrics))
}

// reportCommand has a command show the answer to one call.
func reportCommand[Report any](
	g *globals, cmd *cobra.Command, ask func(*client.Client, context.Context) (Report, error),
) *cobra.Command {
	cmd.RunE = g.withClient(func(cmd *cobra.Command, c *client.Client) error {
		report, err := ask(c, cmd.Context())
		if err != nil {
			return err
		}
		return show(cmd, g, report)
	})
	return cmd
}

// listCommand is reportCommand for a list, which is an array even when it is empty.
func listCommand[Row any](
	g *globals, cmd *cobra.Command, ask func(*client.Client, context.Context) ([]Row, error),
) *cobra.Command {
	return reportCommand(g, cmd, func(c *client.Client, ctx context.Context) ([]Row, error) {
		rows, err := ask(c, ctx)
		return append([]Row{}, rows...), err
	})
}

func recoverCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Go on from the one surviving copy of a Feed, or of everything",
		Long: `  wwctl recover --feed shop.orders            # says what may be lost
  wwctl recover --all --confirm

Go on from the one surviving copy of each range whose other two nodes have come back
without their data. Without --confirm it changes nothing.`,
		Args: cobra.NoArgs,
	}
	feed := cmd.Flags().String("feed", "", "the Feed to recover")
	all := cmd.Flags().Bool("all", false,
		"recover every Feed and StateStore, and the progress of Readers and Subscriptions")
	confirm := cmd.Flags().Bool("confirm", false, "accept the loss, and recover")
	return statementCommand(g, cmd, func([]string) (api.Command, error) {
		switch {
		case *all == (*feed != ""):
			return nil, errors.New("say which Feed, with --feed, or else give --all")
		case *all:
			return api.RecoverRiverbed{Confirm: *confirm}, nil
		}
		return api.RecoverFeed{Feed: *feed, Confirm: *confirm}, nil
	})
}
