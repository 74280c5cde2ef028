package cli

import (
	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func feedCommand(g *globals) *cobra.Command {
	cmd := newCommand("feed", "Look at a Feed's ranges, or change their number", "wwctl feed placement shop.orders")
	placement := newCommand("placement FEED", "Show a Feed's ranges, their nodes, and moves under way",
		"wwctl feed placement shop.orders")
	split := newCommand("split FEED", "Cut each of a Feed's ranges in two", "wwctl feed split shop.orders")
	merge := newCommand("merge FEED", "Join a Feed's ranges in pairs", "wwctl feed merge shop.orders")
	return group(cmd,
		namedReportCommand(g, placement, (*client.Client).Placement),
		statementCommand(g, split, func(args []string) (api.Command, error) {
			return api.SplitFeed{Feed: args[0]}, nil
		}),
		statementCommand(g, merge, func(args []string) (api.Command, error) {
			return api.MergeFeed{Feed: args[0]}, nil
		}))
}
