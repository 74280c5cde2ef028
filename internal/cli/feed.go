package cli

import (
	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func feedCommand(g *globals) *cobra.Command {
	return group(described("feed", "Look at a Feed's ranges, or change their number", "wwctl feed placement shop.orders"),
		namedReportCommand(g, described("placement FEED", "Show a Feed's ranges, their nodes, and moves under way", "wwctl feed placement shop.orders"), (*client.Client).Placement),
		statementCommand(g, described("split FEED", "Cut each of a Feed's ranges in two", "wwctl feed split shop.orders"),
			func(args []string) (api.Command, error) { return api.SplitFeed{Feed: args[0]}, nil }),
		statementCommand(g, described("merge FEED", "Join a Feed's ranges in pairs", "wwctl feed merge shop.orders"),
			func(args []string) (api.Command, error) { return api.MergeFeed{Feed: args[0]}, nil }))
}
