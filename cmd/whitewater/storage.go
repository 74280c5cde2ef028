package main

import (
	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/services/storage"
)

func storageCommand() *cobra.Command {
	var cfg storage.Config
	cmd := serviceCommand(&cobra.Command{
		Use:     "storage",
		Short:   "Run a storage node: the replicas of Feeds",
		Example: "  whitewater storage --node-id a --bind-addr 10.0.0.1:7090 --control-nodes " + exampleVoters,
	}, func(cmd *cobra.Command, shared process.Config) error {
		cfg.Config = shared
		return storage.Run(cmd.Context(), cfg)
	})
	flags := cmd.Flags()
	flags.StringVar(&cfg.Dir, "data-dir", "data/storage", "where to keep records")
	flags.StringVar(&cfg.Listen, "bind-addr", ":7090", "the address to listen on")
	flags.StringVar(&cfg.Advertise, "advertise-addr", "", advertiseUsage)
	flags.Uint64Var(&cfg.MinFreeBytes, "min-free-bytes", storage.DefaultMinFreeBytes,
		"the free disk space below which appends are refused")
	flags.DurationVar(&cfg.ScrubInterval, "scrub-interval", storage.DefaultScrubInterval,
		"the pause between checks of everything stored")
	flags.Uint64Var(&cfg.MoveBytesPerSecond, "move-bytes-per-second", storage.DefaultMoveBytesPerSecond,
		"how fast this node may copy the replicas that move to it")
	flags.StringVar(&cfg.FailureDomain, "failure-domain", "",
		"what this node may fail together with, such as its zone; replicas are spread over these")
	return cmd
}
