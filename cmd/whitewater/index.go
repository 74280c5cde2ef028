package main

import (
	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/services/index"
)

func indexCommand() *cobra.Command {
	var cfg index.Config
	cmd := serviceCommand(&cobra.Command{
		Use:     "index",
		Short:   "Run an index node: the copies of StateStores and Indexes",
		Example: "  whitewater index --node-id a --bind-addr 10.0.0.1:7091 --control-nodes " + exampleVoters,
	}, func(cmd *cobra.Command, shared process.Config) error {
		cfg.Config = shared
		return index.Run(cmd.Context(), cfg)
	})
	flags := cmd.Flags()
	flags.StringVar(&cfg.Dir, "data-dir", "data/index", "where to keep rows")
	flags.StringVar(&cfg.Listen, "bind-addr", ":7091", "the address to listen on")
	flags.StringVar(&cfg.Advertise, "advertise-addr", "", advertiseUsage)
	flags.Uint64Var(&cfg.MinFreeBytes, "min-free-bytes", index.DefaultMinFreeBytes,
		"the free disk space below which no more rows are taken")
	flags.DurationVar(&cfg.ScrubInterval, "scrub-interval", index.DefaultScrubInterval,
		"the pause between checks of everything stored")
	flags.DurationVar(&cfg.TrimGrace, "trim-grace", index.DefaultTrimGrace,
		"how long a journal is kept for a copy that has stopped following it")
	flags.DurationVar(&cfg.ReplaceAfter, "replace-after", index.DefaultReplaceAfter,
		"the silence after which a node's copies go to other index nodes, if three are left")
	return cmd
}
