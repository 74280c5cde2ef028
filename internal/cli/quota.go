package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func quotaCommand(g *globals) *cobra.Command {
	cmd := newCommand("quota", "Limit what a Domain may use of the Riverbed",
		"wwctl quota set shop --write-bytes 10MiB --stored-bytes 500GiB")
	set := newCommand("set DOMAIN", "Replace all the limits of a Domain",
		"wwctl quota set shop --write-bytes 10MiB --read-bytes 30MiB --stored-bytes 500GiB --feeds 100")
	write := set.Flags().String("write-bytes", "", "how much may be written in a second, such as 10MiB")
	read := set.Flags().String("read-bytes", "", "how much may be read in a second, such as 30MiB")
	stored := set.Flags().String("stored-bytes", "", "how much may be kept, such as 500GiB")
	feeds := set.Flags().Uint64("feeds", 0, "how many Feeds, StateStores, Indexes and Pipes there may be in all")
	drop := newCommand("drop DOMAIN", "Lift all the limits of a Domain", "wwctl quota drop shop")
	show := newCommand("show DOMAIN", "Show a Domain's limits, and what it uses of them", "wwctl quota show shop")
	return group(cmd,
		statementCommand(g, set, func(args []string) (api.Command, error) {
			quota := api.Quota{Feeds: *feeds}
			err := cmp.Or(
				parseSize("write-bytes", *write, &quota.WriteBytes),
				parseSize("read-bytes", *read, &quota.ReadBytes),
				parseSize("stored-bytes", *stored, &quota.StoredBytes),
			)
			if err == nil && set.Flags().Changed("feeds") && *feeds == 0 {
				err = errors.New("--feeds must be above zero; leave it out to allow any number")
			}
			if err == nil && quota == (api.Quota{}) {
				err = errors.New("give a limit, with --write-bytes, --read-bytes, --stored-bytes or --feeds")
			}
			return api.SetQuota{Domain: args[0], Quota: quota}, err
		}),
		statementCommand(g, drop, func(args []string) (api.Command, error) {
			return api.DropQuota{Domain: args[0]}, nil
		}),
		reportCommand(g, show, func(c *client.Client, ctx context.Context) ([]quotaLimit, error) {
			domain, err := c.DescribeDomain(ctx, show.Flags().Arg(0))
			return quotaLimits(domain), err
		}))
}

// quotaLimit is one line of `quota show`.
type quotaLimit struct {
	Limit string `json:"limit"`
	// Quota is nil for a limit that is not set.
	Quota *uint64 `json:"quota"`
	Used  uint64  `json:"used"`
	// Reached says that the limit is holding requests back.
	Reached bool `json:"reached"`
}

func quotaLimits(domain api.Domain) []quotaLimit {
	if domain.Quota == nil || domain.QuotaUse == nil {
		return []quotaLimit{}
	}
	line := func(limit string, quota, used uint64, reached bool) quotaLimit {
		if quota == 0 {
			return quotaLimit{Limit: limit, Used: used}
		}
		return quotaLimit{Limit: limit, Quota: &quota, Used: used, Reached: reached}
	}
	quota, use := domain.Quota, domain.QuotaUse
	return []quotaLimit{
		line("write_bytes", quota.WriteBytes, use.WriteBytes, use.WritesLimited),
		line("read_bytes", quota.ReadBytes, use.ReadBytes, use.ReadsLimited),
		line("stored_bytes", quota.StoredBytes, use.StoredBytes, use.StoredBytes >= quota.StoredBytes),
		line("feeds", quota.Feeds, use.Feeds, use.Feeds >= quota.Feeds),
	}
}
