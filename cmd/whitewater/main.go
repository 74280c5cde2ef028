// Command whitewater runs the services of a Riverbed, or all of them for development.
package main

import (
	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/program"
)

func main() {
	root := &cobra.Command{
		Use:   "whitewater",
		Short: "A streaming platform and database with no partitions",
		Long: `A streaming platform and database with no partitions.

  whitewater dev     start a three-node Riverbed on this machine

Every flag can also be set by a variable: --cluster-secret by WHITEWATER_CLUSTER_SECRET.`,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return flagsFromEnv(cmd.Flags()) },
	}
	root.PersistentFlags().String("log-level", "info", "the least level to log: debug, info, warn or error")
	root.AddCommand(devCommand(), controlCommand(), storageCommand(), indexCommand(), gatewayCommand(), recoverCommand())
	program.Main(root)
}
