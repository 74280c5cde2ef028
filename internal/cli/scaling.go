package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func votersCommand(g *globals) *cobra.Command {
	cmd := newCommand("voters", "List the control voters, and which of them run", "wwctl cluster voters")
	return listCommand(g, cmd, (*client.Client).Voters)
}

func removeVoterCommand(g *globals) *cobra.Command {
	cmd := newCommand("remove-voter NAME", "Take out a control voter that has been stopped for good",
		"wwctl cluster remove-voter node-3")
	return listCommand(g, cmd, func(c *client.Client, ctx context.Context) ([]api.Voter, error) {
		return c.RemoveVoter(ctx, cmd.Flags().Arg(0))
	})
}

func recommendCommand(g *globals) *cobra.Command {
	var s api.ScalingSample
	cmd := newCommand("recommend", "Count a sample of pressure, and say whether to add or remove a storage node",
		"wwctl cluster recommend --pressure 0.9")
	flags := cmd.Flags()
	flags.Float64Var(&s.Pressure, "pressure", 0, "the share of its capacity that the Riverbed is using")
	flags.IntVar(&s.RemovableNodes, "removable-nodes", 0, "how many nodes could be removed now")
	flags.IntVar(&s.Policy.MinNodes, "min-nodes", 3, "the fewest nodes")
	flags.IntVar(&s.Policy.MaxNodes, "max-nodes", 12, "the most nodes")
	flags.Float64Var(&s.Policy.ScaleOutThreshold, "scale-out-threshold", 0.75, "the least pressure that is high")
	flags.Float64Var(&s.Policy.ScaleInThreshold, "scale-in-threshold", 0.25, "the most pressure that is low")
	flags.IntVar(&s.Policy.ScaleOutSamples, "scale-out-samples", 6, "how many high samples in a row add a node")
	flags.IntVar(&s.Policy.ScaleInSamples, "scale-in-samples", 30, "how many low samples in a row remove one")
	flags.IntVar(&s.Policy.CooldownSamples, "cooldown-samples", 12, "how many samples are passed over after either")
	_ = cmd.MarkFlagRequired("pressure") // it is there
	return reportCommand(g, cmd, func(c *client.Client, ctx context.Context) (api.Recommendation, error) {
		return c.RecommendScaling(ctx, s)
	})
}
