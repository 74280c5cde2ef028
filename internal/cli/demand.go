package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func demandCommand(g *globals) *cobra.Command {
	feeds := newCommand("feeds", "Count each Feed's appends and reads", "wwctl demand feeds")
	readers := newCommand("readers", "Count each Reader's calls", "wwctl demand readers")
	subscriptions := newCommand("subscriptions", "Count each Subscription's calls", "wwctl demand subscriptions")
	indexes := newCommand("indexes", "Count each Index's queries", "wwctl demand indexes")
	pipes := newCommand("pipes", "Count each Pipe's work", "wwctl demand pipes")
	withoutDomains := func(demand api.FeedDemand) api.FeedDemand {
		demand.Domains = nil
		return demand
	}
	return group(newCommand("demand", "Show where the load falls", "wwctl demand feeds"),
		summaryCommand(g, feeds, (*client.Client).FeedDemand, withoutDomains),
		hotKeysCommand(g),
		reportCommand(g, readers, (*client.Client).ReaderDemand),
		reportCommand(g, subscriptions, (*client.Client).SubscriptionDemand),
		reportCommand(g, indexes, (*client.Client).IndexDemand),
		reportCommand(g, pipes, (*client.Client).PipeDemand),
	)
}

func hotKeysCommand(g *globals) *cobra.Command {
	cmd := newCommand("hot-keys", "List the keys that dominate a range", "wwctl demand hot-keys --feed shop.orders")
	feed := cmd.Flags().String("feed", "", "the Feed (default: all)")
	return listCommand(g, cmd, func(c *client.Client, ctx context.Context) ([]api.HotKey, error) {
		return c.HotKeys(ctx, *feed)
	})
}
