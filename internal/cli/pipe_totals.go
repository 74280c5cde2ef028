package cli

import (
	"cmp"
	"encoding/json"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/internal/format/pane"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func windowsCommand(g *globals) *cobra.Command {
	cmd := newCommand("windows NAME", "Show a Pipe's totals: a COMPUTE's table, or a window's open and late rows",
		"wwctl pipe windows shop.revenue")
	cmd.Aliases = []string{"totals"}
	limit := cmd.Flags().Int("limit", api.MaxRows, "the most rows to show, or 0 for all")
	return g.onResource(cmd, api.ListPipes, func(cmd *cobra.Command, c *client.Client, name string) error {
		pipe := c.Pipe(name)
		definition, err := pipe.Describe(cmd.Context())
		if err == nil && definition.Operation.Kind == api.OperationWindow {
			err = awaitTotals(cmd, c, definition)
		}
		if err != nil {
			return err
		}
		if definition.Operation.Compute != nil {
			rows, err := firstRows(cmd, pipe.Totals(cmd.Context()), *limit)
			switch {
			case err != nil:
				return err
			case g.json:
				return render.JSON(cmd.OutOrStdout(), rows)
			}
			return render.Rows(cmd.OutOrStdout(), rows)
		}
		results, err := firstRows(cmd, pipe.Windows(cmd.Context()), *limit)
		switch {
		case err != nil:
			return err
		case g.json:
			return render.JSON(cmd.OutOrStdout(), results)
		}
		by := definition.Operation.Key
		lines := []windowLine{}
		for _, result := range results {
			lines = append(lines, windowLineOf(result, by != nil && by.Kind != api.FieldProjection))
		}
		return render.Text(cmd.OutOrStdout(), lines)
	})
}

// firstRows gathers up to a limit, unless that is zero, and says so if there are more.
func firstRows[Row any](cmd *cobra.Command, all iter.Seq2[Row, error], limit int) ([]Row, error) {
	rows := []Row{}
	for row, err := range all {
		if err != nil {
			return nil, err
		}
		if len(rows) == limit && limit > 0 {
			cmd.PrintErrln("There are more rows; raise --limit to see them.")
			break
		}
		rows = append(rows, row)
	}
	return rows, nil
}

type windowLine struct {
	Group json.RawMessage `json:"group"`
	From  string          `json:"from"`
	To    string          `json:"to"`
	Count uint64          `json:"count"`
	Value *string         `json:"value,omitempty"`
}

// windowLineOf shows a group that is bytes as text.
func windowLineOf(r api.WindowResult, byBytes bool) windowLine {
	line := windowLine{Group: r.Group, From: "late", Count: r.Count, Value: cmp.Or(r.Average, r.Sum, r.Min, r.Max)}
	if r.Pane != pane.Late {
		line.From, line.To = r.Start.Time().Format(time.RFC3339Nano), r.End.Time().Format(time.RFC3339Nano)
	}
	var group []byte
	if byBytes && json.Unmarshal(r.Group, &group) == nil && group != nil {
		line.Group, _ = json.Marshal(string(group)) // a string always encodes
	}
	return line
}
