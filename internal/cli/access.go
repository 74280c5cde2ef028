package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// kindWords are the kinds of resource, as WCL spells them.
var kindWords = map[string]api.Kind{
	"feed": api.KindFeed, "reader": api.KindReader, "writer": api.KindWriter, "subscription": api.KindSubscription,
	"pipe": api.KindPipe, "statestore": api.KindStateStore, "index": api.KindIndex,
}

func accessCommand(g *globals) *cobra.Command {
	onResource := func(use, short, example string, build func(api.Kind, []string) api.Command) *cobra.Command {
		return statementCommand(g, newCommand(use, short, example), func(args []string) (api.Command, error) {
			kind, ok := kindWords[args[0]]
			if !ok {
				return nil, fmt.Errorf("%q is no kind of resource; write it as in `%s`", args[0], example)
			}
			return build(kind, args[1:]), nil
		})
	}
	const example = "wwctl access give reader invoices billing"
	return group(newCommand("access", "Change who owns a resource, and how far denials reach", example),
		onResource("give KIND NAME ROLE", "Give a reader, writer, subscription, pipe, statestore or index to a Role",
			example, func(kind api.Kind, args []string) api.Command {
				return api.SetOwner{Kind: kind, Name: args[0], Role: args[1]}
			}),
		onResource("disown KIND NAME", "Leave one of those without an owner",
			"wwctl access disown subscription shop.work", func(kind api.Kind, args []string) api.Command {
				return api.SetOwner{Kind: kind, Name: args[0]}
			}),
		onResource("declassify KIND NAME", "Keep denials from passing through a pipe, or from dropped ones to a feed",
			"wwctl access declassify pipe shop.mask", func(kind api.Kind, args []string) api.Command {
				return api.Declassify{Kind: kind, Name: args[0]}
			}),
	)
}
