package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/services/control"
	"github.com/whitewater-go/whitewater/services/storage"
)

func recoverControlCommand() *cobra.Command {
	var cfg control.Config
	var confirm, empty bool
	cmd := &cobra.Command{
		Use:   "recover-control",
		Short: "Go on from one stopped control voter, when the others have lost their data",
		Example: `  whitewater recover-control --node-id a --data-dir data/control             # says what may be lost
  whitewater recover-control --node-id a --data-dir data/control --confirm`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := process.CheckName(cfg.Name); err != nil {
				return fmt.Errorf("--node-id: %w", err)
			}
			cfg.Log, err = logger(cmd)
			if err != nil {
				return err
			}
			recoverVoter := control.Recover
			if empty {
				recoverVoter = control.FoundEmpty
			}
			report, err := recoverVoter(cfg, confirm)
			if err != nil {
				return err
			}
			const next = "Start this voter, and start the others with empty data directories."
			return printRecovery(cmd, report, confirm, next)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&cfg.Name, "node-id", "", "the surviving voter's name")
	flags.StringVar(&cfg.Dir, "data-dir", "data/control", "the surviving voter's data")
	flags.BoolVar(&confirm, "confirm", false, "recover, instead of only saying what may be lost")
	flags.BoolVar(&empty, "empty", false, "found an empty Riverbed, because no voter has the catalog any more")
	return cmd
}

func recoverStorageCommand() *cobra.Command {
	var cfg storage.Config
	var confirm bool
	cmd := &cobra.Command{
		Use:   "recover-storage",
		Short: "Go on from an old copy of a stopped storage node's directory, when no newer one is left",
		Example: `  whitewater recover-storage --data-dir data/storage             # says what may be lost
  whitewater recover-storage --data-dir data/storage --confirm`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			cfg.Log, err = logger(cmd)
			if err != nil {
				return err
			}
			report, err := storage.Recover(cfg, confirm)
			if err != nil {
				return err
			}
			return printRecovery(cmd, report, confirm, "Start this node, and leave the others running.")
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&cfg.Dir, "data-dir", "data/storage", "the old copy")
	flags.BoolVar(&confirm, "confirm", false, "recover, instead of only saying what may be lost")
	return cmd
}

func printRecovery(cmd *cobra.Command, report string, confirmed bool, next string) error {
	outcome := "Nothing was changed. To accept that, run the command again with --confirm."
	if confirmed {
		outcome = "Recovered. " + next
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), report+outcome)
	return err
}
