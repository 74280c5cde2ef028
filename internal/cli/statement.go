package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// statementCommand has a command run one statement, and print its message or, with --json, its data.
func statementCommand(g *globals, cmd *cobra.Command, build func(args []string) (api.Command, error)) *cobra.Command {
	cmd.Flags().String("request-id", "", "a UUID under which the command takes effect once, however often it is run")
	cmd.RunE = g.withClient(func(cmd *cobra.Command, c *client.Client) error {
		command, err := build(cmd.Flags().Args())
		if err != nil {
			return err
		}
		return runStatement(cmd, g, c, command)
	})
	return cmd
}

func runStatement(cmd *cobra.Command, g *globals, c *client.Client, command api.Command) error {
	given, noSuchFlag := cmd.Flags().GetString("request-id")
	id, err := parseRequestID(given)
	if err != nil {
		return err
	}
	execution, err := c.RunOnce(cmd.Context(), id, command)
	if noSuchFlag == nil && errors.Is(err, api.Unknown) {
		return fmt.Errorf(
			"%w\nThe outcome is unknown. To settle it, run the same command with --request-id %s", err, id)
	}
	if err != nil {
		return err
	}
	if g.json {
		warnOfUnheard(cmd, "change", execution.Results[0].Unheard) // only the message names them
		return render.JSON(cmd.OutOrStdout(), execution.Results[0].Data)
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), program.Printable(execution.Results[0].Message))
	return err
}

// namedReportCommand is reportCommand for a call about what its one argument names.
func namedReportCommand[Report any](
	g *globals, cmd *cobra.Command, ask func(*client.Client, context.Context, string) (Report, error),
) *cobra.Command {
	return reportCommand(g, cmd, func(c *client.Client, ctx context.Context) (Report, error) {
		return ask(c, ctx, cmd.Flags().Arg(0))
	})
}

// summaryCommand is reportCommand for an answer of which people are shown only a part.
func summaryCommand[Report, Summary any](
	g *globals, cmd *cobra.Command,
	ask func(*client.Client, context.Context) (Report, error), summarize func(Report) Summary,
) *cobra.Command {
	cmd.RunE = g.withClient(func(cmd *cobra.Command, c *client.Client) error {
		report, err := ask(c, cmd.Context())
		switch {
		case err != nil:
			return err
		case g.json:
			return render.JSON(cmd.OutOrStdout(), report)
		}
		return render.Text(cmd.OutOrStdout(), summarize(report))
	})
	return cmd
}
