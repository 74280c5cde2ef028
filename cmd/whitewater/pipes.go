package main

import (
	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/services/pipes"
)

func pipesCommand() *cobra.Command {
	return serviceCommand(&cobra.Command{
		Use:     "pipes",
		Short:   "Run a pipes worker: the Pipes that control leases to it",
		Example: "  whitewater pipes --node-id a --control-nodes " + exampleVoters,
	}, func(cmd *cobra.Command, shared process.Config) error {
		return pipes.Run(cmd.Context(), pipes.Config{Config: shared})
	})
}
