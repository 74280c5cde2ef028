package main

import (
	"crypto/rand"
	"fmt"

	"github.com/spf13/cobra"
)

func secretCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "secret",
		Short:   "Print random text, fit to be a cluster secret or a bootstrap key",
		Example: "  export WHITEWATER_CLUSTER_SECRET=$(whitewater secret)",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), rand.Text()+rand.Text())
			return err
		},
	}
}
