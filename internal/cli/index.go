package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

const strictWait = api.MaxStrictMillis * time.Millisecond

func indexCommand(g *globals) *cobra.Command {
	cmd := newCommand("index", "Query and look after Indexes",
		"wwctl -e 'CREATE INDEX shop.orders.bycity ON shop.orders FIELDS JSON city, JSON total'",
		"wwctl index query shop.orders.bycity oslo")
	members := append(inspectCommands(g, api.KindIndex, api.ListIndexes, "index shop.orders.bycity"),
		listCommand(g, newCommand("list", "List the Indexes", "wwctl index list"), (*client.Client).Indexes),
		queryCommand(g),
		rebuildIndexCommand(g))
	return group(cmd, members...)
}

func rebuildIndexCommand(g *globals) *cobra.Command {
	cmd := newCommand("rebuild NAME", "Build an Index afresh, while the old one is served",
		"wwctl index rebuild shop.orders.bycity")
	force := addForce(cmd)
	ask := func(ctx context.Context, c *client.Client, name string) (api.Index, error) {
		return c.RebuildIndex(ctx, name, *force)
	}
	return resourceReportCommand(g, cmd, api.ListIndexes, ask)
}

func queryCommand(g *globals) *cobra.Command {
	cmd := newCommand("query NAME [VALUE...]", "Print the rows whose first fields have the values",
		"wwctl index query shop.orders.bycity oslo --from 100 --to 500",
		"wwctl index query shop.orders.bycity --match os",
		"wwctl index query shop.orders.bycity oslo --from 100 --where 'payload.paid' --count")
	cmd.Long += "\n\n" + lookupHelp
	f := addRowFlags(cmd, g)
	cmd.Flags().String("from", "", "the least value of the next field")
	cmd.Flags().String("to", "", "the greatest value of the next field")
	cmd.Flags().String("match", "", "the start of the next field's text")
	cmd.MarkFlagsMutuallyExclusive("to", "match")
	cmd.MarkFlagsMutuallyExclusive("from", "match")
	return g.onResource(cmd, api.ListIndexes, func(cmd *cobra.Command, c *client.Client, name string) error {
		definition, err := c.DescribeIndex(cmd.Context(), name)
		if err != nil {
			return err
		}
		predicate, err := predicateOf(cmd, len(definition.Fields))
		if err != nil {
			return err
		}
		index := withFlags(client.NewIndex(c, name, codec.Bytes(), codec.Bytes()), f)
		if f.Count {
			return f.printCount(cmd)(index.Count(cmd.Context(), predicate))
		}
		return f.print(cmd, index.Query(cmd.Context(), predicate), true)
	})
}

// predicateOf reads the arguments and flags of a query of an Index that has so many fields.
func predicateOf(cmd *cobra.Command, fields int) (client.Predicate, error) {
	values, err := parseLookups(cmd.Flags().Args()[1:])
	lower, fromErr := parseBound(cmd, "from")
	upper, toErr := parseBound(cmd, "to")
	if err := errors.Join(err, fromErr, toErr); err != nil {
		return client.Predicate{}, err
	}
	predicate := client.Prefix(values...)
	if len(values) >= fields {
		predicate = client.Equal(values...)
	}
	if lower != nil {
		predicate = predicate.From(*lower)
	}
	if upper != nil {
		predicate = predicate.To(*upper)
	}
	if cmd.Flag("match").Changed {
		predicate = predicate.StartingWith(cmd.Flag("match").Value.String())
	}
	return predicate, nil
}
