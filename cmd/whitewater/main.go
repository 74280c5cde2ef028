// Command whitewater runs the services of a Riverbed, or all of them for development.
package main

import (
	"errors"
	"slices"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/internal/process/version"
)

func main() {
	limitHeap(memlimit.FromCgroup)
	keepHeapTight()
	program.Main(rootCommand())
}

const servicesGroup = "services"

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "whitewater",
		Short: "A streaming platform and database with no partitions",
		Long: `A streaming platform and database with no partitions.

  whitewater dev     start a three-node Riverbed on this machine

A service's flags can also be set by variables: --data-dir by WHITEWATER_DATA_DIR or,
for storage alone, by WHITEWATER_STORAGE_DATA_DIR.`,
		Version: version.Name(),
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.GroupID != servicesGroup {
				return flagsFromEnv(cmd)
			}
			return errors.Join(flagsFromEnv(cmd), checkSpelling(cmd))
		},
	}
	root.PersistentFlags().String("log-level", "info", "the least level to log: debug, info, warn or error")
	root.PersistentFlags().String("log-format", "text", "how to write each line of the log: text or json")
	root.AddGroup(&cobra.Group{ID: servicesGroup, Title: "Services:"})
	root.AddCommand(
		controlCommand(),
		storageCommand(),
		indexCommand(),
		pipesCommand(),
		gatewayCommand(),
		autoscalerCommand(),
	)
	root.AddCommand(devCommand(), clusterCommand(), probeCommand(),
		recoverControlCommand(), recoverStorageCommand(), secretCommand(), versionCommand())
	program.SpellDurations(root)
	return root
}

// services lists the commands that serviceCommand made.
func services(root *cobra.Command) []*cobra.Command {
	isTool := func(cmd *cobra.Command) bool { return cmd.GroupID != servicesGroup }
	return slices.DeleteFunc(slices.Clone(root.Commands()), isTool)
}
