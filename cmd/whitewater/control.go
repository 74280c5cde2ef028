package main

import (
	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/node"
	"github.com/whitewater-go/whitewater/services/control"
)

func controlCommand() *cobra.Command {
	var cfg control.Config
	cmd := serviceCommand(&cobra.Command{
		Use:     "control",
		Short:   "Run a control voter: the catalog, placement and the bus",
		Example: "  whitewater control --node-id a --control-nodes a=10.0.0.1:7100,b=10.0.0.2:7100,c=10.0.0.3:7100",
	}, func(cmd *cobra.Command, shared node.Config) error {
		cfg.Config = shared
		return control.Run(cmd.Context(), cfg)
	})
	cmd.Flags().StringVar(&cfg.Dir, "data-dir", "data/control", "where to keep the catalog")
	cmd.Flags().StringVar(&cfg.ListenHost, "bind-host", "", "the interface to listen on (default: this voter's host in --control-nodes)")
	cmd.Flags().Uint64Var(&cfg.SnapshotEntries, "snapshot-entries", control.DefaultSnapshotEntries, "how many catalog changes pass between snapshots")
	return cmd
}
