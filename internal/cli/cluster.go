package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func clusterCommand(g *globals) *cobra.Command {
	cluster := &cobra.Command{
		Use:   "cluster",
		Short: "Look at the Riverbed's nodes",
		Long:  "  wwctl cluster members\n\nLook at the Riverbed's nodes. Each command prints JSON.",
	}
	cluster.AddCommand(
		reportCommand(g, "members", "List the nodes that are running", (*client.Client).Members),
		reportCommand(g, "control", "Show the control voters and their leader", (*client.Client).ControlStatus),
		reportCommand(g, "metrics", "Show what the first endpoint's node has served, and holds", (*client.Client).NodeMetrics))
	return cluster
}

func reportCommand[Report any](g *globals, name, short string, ask func(*client.Client, context.Context) (Report, error)) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: g.withClient(func(cmd *cobra.Command, c *client.Client) error {
		report, err := ask(c, cmd.Context())
		if err != nil {
			return err
		}
		return printIndented(cmd.OutOrStdout(), report)
	})}
}

func recoverCommand(g *globals) *cobra.Command {
	var command api.RecoverFeed
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Go on from the one surviving copy of a Feed",
		Long: `  wwctl recover --feed shop.orders            # says what may be lost
  wwctl recover --feed shop.orders --confirm

Go on from the one surviving copy of a Feed whose other two nodes have come back
without their data. Without --confirm it changes nothing.`,
		Args: cobra.NoArgs,
		RunE: g.withClient(func(cmd *cobra.Command, c *client.Client) error {
			if command.Feed == "" {
				return errors.New("say which Feed, with --feed")
			}
			execution, err := c.Run(cmd.Context(), command)
			if err != nil {
				return err
			}
			if g.json {
				return printIndented(cmd.OutOrStdout(), execution.Results[0].Data)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), execution.Results[0].Message)
			return err
		}),
	}
	cmd.Flags().StringVar(&command.Feed, "feed", "", "the Feed to recover")
	cmd.Flags().BoolVar(&command.Confirm, "confirm", false, "accept the loss, and recover")
	return cmd
}
