package cli

import (
	"bufio"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func rejectsCommand(g *globals) *cobra.Command {
	cmd := newCommand("rejects NAME", "Print the records that a Pipe could not use, and why",
		"wwctl pipe rejects shop.revenue")
	limit := cmd.Flags().Uint("limit", 0, "the most records to print, or 0 for all")
	return g.onResource(cmd, api.ListPipes, func(cmd *cobra.Command, c *client.Client, name string) error {
		out := bufio.NewWriter(cmd.OutOrStdout())
		row := recordRows()
		var printed uint
		for reject, err := range c.Pipe(name).Rejects(cmd.Context()) {
			switch {
			case err != nil:
			case g.json:
				err = render.JSONLine(out, reject)
			default:
				_ = row(out, reject.Record) // the buffer keeps the error
				why := fmt.Sprintf("%s at %s: %s", reject.Kind, reject.SourceCursor, reject.Reason)
				_, err = fmt.Fprintf(out, "  %s\n", render.Line(why))
			}
			if printed++; err != nil || printed == *limit {
				return errors.Join(err, out.Flush())
			}
		}
		if printed == 0 {
			cmd.PrintErrf("Pipe %s has no rejects to retry.\n", name)
		}
		return out.Flush()
	})
}

func retryCommand(g *globals) *cobra.Command {
	cmd := newCommand("retry NAME", "Send a Pipe's rejects through it again, and wait for the outcome",
		"wwctl pipe retry shop.revenue")
	force := cmd.Flags().Bool("force", false,
		"send a record even if a StateStore or an Index would go back to an older value, or totals count it twice")
	return g.onResource(cmd, api.ListPipes, func(cmd *cobra.Command, c *client.Client, name string) error {
		before, err := c.Pipe(name).Describe(cmd.Context())
		if err != nil {
			return err
		}
		if _, err := client.RunOne[api.Pipe](cmd.Context(), c, api.RetryPipe{Name: name, Force: *force}); err != nil {
			return err
		}
		if before.State == api.PipeBlocked {
			cmd.PrintErrf("Waiting for the Pipe, which is blocked: %s\n", render.Line(before.Problem))
		}
		after, err := c.Pipe(name).AwaitRetry(cmd.Context())
		switch {
		case err != nil:
			return fmt.Errorf("the retry goes on, but its outcome is not known: %w", err)
		case g.json:
			return render.JSON(cmd.OutOrStdout(), after)
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), retryOutcome(after))
		return err
	})
}

func retryOutcome(pipe api.Pipe) string {
	switch {
	case pipe.Counts == nil || pipe.Retrying:
		return fmt.Sprintf("Pipe %s will retry its rejects once it is resumed", pipe.Name)
	case pipe.Counts.Retryable == 0:
		return fmt.Sprintf("Pipe %s has retried its rejects, and has none left", pipe.Name)
	default:
		return fmt.Sprintf("Pipe %s has retried its rejects, and has %d left; see why with `wwctl pipe rejects %s`",
			pipe.Name, pipe.Counts.Retryable, pipe.Name)
	}
}
