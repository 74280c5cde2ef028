package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/value/units"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func historyCommand(g *globals) *cobra.Command {
	cmd := newCommand("history", "Limit how much of their history Feeds keep",
		"wwctl history set --domain shop --expire-after 30d")
	set := newCommand("set", "Replace the limits of a Feed, or of each Feed of a Domain",
		"wwctl history set --feed shop.orders --expire-after 7d --max-bytes 10GiB")
	age := set.Flags().String("expire-after", "", "how long records are kept, such as 12h or 7d")
	size := set.Flags().String("max-bytes", "", "how much of each Feed is kept, such as 500MB or 10GiB")
	drop := newCommand("drop", "Lift the limits that are set on a Feed or a Domain",
		"wwctl history drop --feed shop.orders")
	list := newCommand("list", "List the History Policies", "wwctl history list")
	return group(cmd,
		scopedCommand(g, set, func(scope api.Scope) (api.Command, error) {
			policy, err := parseHistoryPolicy(*age, *size)
			return api.SetHistoryPolicy{Scope: scope, Policy: policy}, err
		}),
		scopedCommand(g, drop, func(scope api.Scope) (api.Command, error) {
			return api.ClearHistoryPolicy{Scope: scope}, nil
		}),
		listCommand(g, list, (*client.Client).HistoryPolicies))
}

func parseHistoryPolicy(age, size string) (policy api.HistoryPolicy, err error) {
	if age == "" && size == "" {
		return policy, errors.New("give a limit, with --expire-after or --max-bytes")
	}
	if age != "" {
		policy.ExpireAfter, err = units.ParsePositiveDuration(age)
	}
	err = cmp.Or(flagError("expire-after", err), parseSize("max-bytes", size, &policy.MaxRetainedBytes))
	return policy, err
}

// scopedCommand is statementCommand for what is set on a Feed or a Domain.
func scopedCommand(g *globals, cmd *cobra.Command, build func(api.Scope) (api.Command, error)) *cobra.Command {
	feed := cmd.Flags().String("feed", "", "the Feed")
	domain := cmd.Flags().String("domain", "", "the Domain")
	return statementCommand(g, cmd, func([]string) (api.Command, error) {
		switch {
		case (*feed == "") == (*domain == ""):
			return nil, errors.New("give either --feed or --domain")
		case *feed != "":
			return build(api.Scope{Kind: api.KindFeed, Name: *feed})
		}
		return build(api.Scope{Kind: api.KindDomain, Name: *domain})
	})
}
