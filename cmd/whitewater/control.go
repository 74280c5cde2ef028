package main

import (
	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/services/control"
)

func controlCommand() *cobra.Command {
	var cfg control.Config
	cmd := serviceCommand(&cobra.Command{
		Use:     "control",
		Short:   "Run a control voter: the catalog, placement and the bus",
		Example: "  whitewater control --node-id a --control-nodes " + exampleVoters,
	}, func(cmd *cobra.Command, shared process.Config) error {
		cfg.Config = shared
		return control.Run(cmd.Context(), cfg)
	})
	flags := cmd.Flags()
	flags.StringVar(&cfg.Dir, "data-dir", "data/control", "where to keep the catalog")
	flags.StringVar(&cfg.ListenHost, "bind-host", "",
		"the interface to listen on (default: this voter's host in --control-nodes)")
	flags.Uint64Var(&cfg.SnapshotEntries, "snapshot-entries", control.DefaultSnapshotEntries,
		"how many catalog changes pass between snapshots")
	policy := &cfg.Policy
	defaults := control.DefaultPolicy()
	flags.Uint64Var(&policy.SplitBytesPerSecond, "split-bytes-per-second", defaults.SplitBytesPerSecond,
		"the load at which a range splits")
	flags.DurationVar(&policy.SplitAfter, "split-after", defaults.SplitAfter, "how long that load must last")
	flags.Uint64Var(&policy.SplitBytes, "split-bytes", defaults.SplitBytes, "the size at which a range splits")
	flags.DurationVar(&policy.MergeAfter, "merge-after", defaults.MergeAfter,
		"how long neighbouring ranges must be cold before they merge")
	flags.DurationVar(&policy.DeadAfter, "dead-after", defaults.DeadAfter,
		"how long a storage node may be silent before its replicas are rebuilt elsewhere")
	return cmd
}
