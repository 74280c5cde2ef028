package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/dev/cluster"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/telemetry"
	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway"
)

func devCommand() *cobra.Command {
	var cfg cluster.Config
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Start a three-node Riverbed on loopback",
		Example: `  whitewater dev
  whitewater dev --node 2    # one of the three, as a process that can be killed`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if level := cmd.Flag("log-level"); !level.Changed {
				_ = level.Value.Set("warn") // any text is a valid value
			}
			cfg.Log, err = logger(cmd)
			if err != nil {
				return err
			}
			if cmd.Flag("node").Changed && cfg.Only == 0 {
				return errors.New("there is no node 0; choose 1, 2 or 3")
			}
			if cfg.Only != 0 {
				const waits = "A new Riverbed waits for all three nodes, and an existing one for two."
				cmd.PrintErrf("Starting node %d. %s\n", cfg.Only, waits)
			}
			cfg.Memory = memory.ProcessLimit()
			cfg.Scrapers = &metrics.Access{Key: cmp.Or(cfg.AdminKey, api.DevelopmentKey), Open: cfg.OpenRoutes}
			var flush func()
			cfg.Traces, flush = telemetry.ExportTraces(cmd.Context(), cfg.Log)
			defer flush()
			cfg.Ready = func() { printWelcome(cmd.OutOrStdout(), cfg) }
			return cluster.Run(cmd.Context(), cfg)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&cfg.Dir, "dir", "whitewater-data", "where to keep data; node N uses node-N inside it")
	flags.IntVar(&cfg.Port, "port", api.DevelopmentPort,
		"the first gateway's port; the others take the next two, and the rest lie 10 to 99 above it")
	flags.IntVar(&cfg.Only, "node", 0, "run only this node: 1, 2 or 3")
	flags.BoolVar(&cfg.OpenRoutes, "open-routes", true, openRoutesUsage)
	flags.StringSliceVar(&cfg.AllowedHosts, "allowed-hosts", nil,
		"host names to answer to besides those of loopback, such as host.docker.internal")
	flags.StringVar(&cfg.AdminKey, "admin-api-key", "", "a bootstrap key to use in place of the development key")
	return cmd
}

func printWelcome(w io.Writer, cfg cluster.Config) {
	endpoints := cfg.Endpoints()
	key := api.DevelopmentKey
	setUp := ""
	if cfg.Port != api.DevelopmentPort {
		setUp += "  export WHITEWATER_ENDPOINTS=" + strings.Join(endpoints, ",") + "\n"
	}
	if cfg.AdminKey != "" && cfg.AdminKey != key {
		key = "the one that you set"
		setUp += "  export WHITEWATER_API_KEY=<that key>\n"
	}
	console := endpoints[max(cfg.Only, 1)-1] + gateway.ConsolePath
	_, _ = fmt.Fprintf(w, `Whitewater is ready. Ctrl-C stops it, and its data is kept.

  Gateways  %s
  Console   %s
  Metrics   %s
  API key   %s
  Data      %s

Try this in another terminal (from a checkout, wwctl is "go run ./cmd/wwctl"):

%s  wwctl -e 'CREATE DOMAIN shop; CREATE FEED shop.orders'
  wwctl write --feed shop.orders --key order-1 --payload '{"total":42}'
  wwctl read --feed shop.orders --payload-only
`, strings.Join(endpoints, "  "), console, strings.Join(cfg.MetricsURLs(), "  "), key, cfg.Dir, setUp)
}
