package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/node"
	"github.com/whitewater-go/whitewater/services/control"
)

func recoverCommand() *cobra.Command {
	var cfg control.Config
	var confirm bool
	cmd := &cobra.Command{
		Use:   "recover-control",
		Short: "Go on from one stopped control voter, when the others have lost their data",
		Example: `  whitewater recover-control --node-id a --data-dir data/control             # says what may be lost
  whitewater recover-control --node-id a --data-dir data/control --confirm`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := node.CheckName(cfg.Name); err != nil {
				return fmt.Errorf("--node-id: %w", err)
			}
			if cfg.Log, err = logger(cmd); err != nil {
				return err
			}
			report, err := control.Recover(cfg, confirm)
			if err != nil {
				return err
			}
			next := "Nothing was changed. To accept that, run the command again with --confirm."
			if confirm {
				next = "Recovered. Start this voter, and start the others with empty data directories."
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), report+next)
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&cfg.Name, "node-id", "", "the surviving voter's name")
	flags.StringVar(&cfg.Dir, "data-dir", "data/control", "the surviving voter's data")
	flags.BoolVar(&confirm, "confirm", false, "recover, instead of only saying what may be lost")
	return cmd
}
