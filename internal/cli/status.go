package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// exitStatuses leave 1 for a question that could not be asked, as in every command.
var exitStatuses = map[api.Condition]error{
	api.Healthy:  nil,
	api.Degraded: program.Exit(2),
	api.Failing:  program.Exit(3),
}

func statusCommand(g *globals) *cobra.Command {
	cmd := newCommand("status", "Say what is wrong, why, what is being done, and what to do", "wwctl status")
	cmd.Long += "\n\nIt exits with 0 if the Riverbed is healthy, 2 if it is degraded, 3 if requests are\n" +
		"failing, and 1 if it could not be asked."
	patience := cmd.Flags().Duration("patience", api.DefaultPatience,
		"how long a member may hold a page, or a record may wait, before that is mentioned")
	cmd.RunE = g.withClient(func(cmd *cobra.Command, c *client.Client) error {
		if *patience <= 0 {
			return fmt.Errorf("--patience is %v; give a time above zero, such as 30s", *patience)
		}
		diagnosis, err := c.Status(cmd.Context(), *patience)
		switch {
		case err != nil:
		case g.json:
			err = render.JSON(cmd.OutOrStdout(), diagnosis)
		default:
			err = render.Diagnosis(cmd.OutOrStdout(), diagnosis)
		}
		if err != nil {
			return err
		}
		return exitStatuses[diagnosis.Condition]
	})
	return cmd
}
