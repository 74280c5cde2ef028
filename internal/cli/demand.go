package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func demandCommand(g *globals) *cobra.Command {
	return group(described("demand", "Show where the load falls", "wwctl demand feeds"),
		digestCommand(g, described("feeds", "Count each Feed's appends and reads", "wwctl demand feeds"), (*client.Client).FeedDemand,
			func(demand api.FeedDemand) api.FeedDemand { demand.Domains = nil; return demand }),
		hotKeysCommand(g),
		reportCommand(g, described("readers", "Count each Reader's calls", "wwctl demand readers"), (*client.Client).ReaderDemand),
		reportCommand(g, described("subscriptions", "Count each Subscription's calls", "wwctl demand subscriptions"), (*client.Client).SubscriptionDemand),
		reportCommand(g, described("indexes", "Count each Index's queries", "wwctl demand indexes"), (*client.Client).IndexDemand),
		reportCommand(g, described("pipes", "Count each Pipe's work", "wwctl demand pipes"), (*client.Client).PipeDemand),
	)
}

func hotKeysCommand(g *globals) *cobra.Command {
	cmd := described("hot-keys", "List the keys that dominate a range", "wwctl demand hot-keys --feed shop.orders")
	feed := cmd.Flags().String("feed", "", "the Feed (default: all)")
	return listCommand(g, cmd, func(c *client.Client, ctx context.Context) ([]api.HotKey, error) { return c.HotKeys(ctx, *feed) })
}
