package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/process/version"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Name this build",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "whitewater %s %s %s/%s\n",
				version.Name(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
