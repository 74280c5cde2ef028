package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

type rawRow = client.Row[[]byte, []byte]

// rowFlags say how the rows of a StateStore or an Index are read and printed.
type rowFlags struct {
	*globals
	limit               int64
	strict, payloadOnly bool
	api.RowOptions
}

func addRowFlags(cmd *cobra.Command, g *globals) *rowFlags {
	f := &rowFlags{globals: g}
	cmd.Flags().Int64Var(&f.limit, "limit", 0, "the most rows to print (default: all)")
	cmd.Flags().BoolVar(&f.strict, "strict", false, "wait for every record that the Feed has acknowledged")
	cmd.Flags().BoolVar(&f.payloadOnly, "payload-only", false, "print each payload and a newline, and nothing else")
	cmd.Flags().StringVar(&f.Where, "where", "", "keep the rows that meet a condition in CEL: 'payload.total > 100'")
	cmd.Flags().BoolVar(&f.Reverse, "reverse", false, "go from the last row to the first")
	cmd.Flags().BoolVar(&f.Count, "count", false, "print how many rows there are, instead of the rows")
	cmd.MarkFlagsMutuallyExclusive("count", "limit")
	return f
}

// rowSource is a client.Store or a client.Index.
type rowSource[Self any] interface {
	Strict(wait time.Duration) Self
	Where(condition string) Self
	Reverse() Self
	InPagesOf(rows int64) Self
}

// withFlags has a source read as the flags say.
func withFlags[Source rowSource[Source]](source Source, f *rowFlags) Source {
	if f.strict {
		source = source.Strict(strictWait)
	}
	if f.Reverse {
		source = source.Reverse()
	}
	return source.Where(f.Where).InPagesOf(f.limit)
}

// printCount returns what prints the result of a count.
func (f *rowFlags) printCount(cmd *cobra.Command) func(int64, error) error {
	return func(count int64, err error) error {
		var failures filterFailures
		if !failures.note(cmd, err) && err != nil {
			return err
		}
		format := "%d\n"
		if f.json {
			format = "{\"count\":%d}\n"
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), format, count)
		return errors.Join(err, failures.err("row"))
	}
}

// print gives a terminal a line for each row, and anything else JSON. keyed is false
// where the key is made of columns, which the payload shows better.
func (f *rowFlags) print(cmd *cobra.Command, rows iter.Seq2[rawRow, error], keyed bool) error {
	out := bufio.NewWriterSize(cmd.OutOrStdout(), 256<<10)
	onTerminal := isTerminal(cmd.OutOrStdout())
	var printed int64
	var failures filterFailures
	width := 0
	for row, err := range rows {
		switch {
		case failures.note(cmd, err):
			continue
		case err != nil:
		case !f.payloadOnly && (f.json || !onTerminal):
			err = render.JSONLine(out, struct {
				Key      []byte `json:"key_base64"`
				Payload  []byte `json:"payload_base64"`
				Sequence uint64 `json:"applied_seq,omitempty"`
			}{row.Key, row.Value, row.Sequence})
		case !onTerminal:
			err = rawPayload(out, api.Record{Payload: row.Value})
		case f.payloadOnly || !keyed:
			err = printablePayload(out, api.Record{Payload: row.Value})
		default:
			key := render.Bytes(row.Key)
			width = max(width, min(runewidth.StringWidth(key), maxKeyWidth))
			_, err = fmt.Fprintf(out, "%s  %s\n", runewidth.FillRight(key, width), render.Bytes(row.Value))
		}
		printed++
		if err != nil || printed == f.limit {
			return errors.Join(err, out.Flush(), failures.err("row"))
		}
	}
	if printed == 0 {
		cmd.PrintErrln("there are no such rows")
	}
	return errors.Join(out.Flush(), failures.err("row"))
}

// warnOnce shows each kind of Warning about a StateStore or an Index once, however many pages have it.
func warnOnce(cmd *cobra.Command) func(string, api.Warning) {
	var shown sync.Map
	return func(name string, warning api.Warning) {
		if _, again := shown.LoadOrStore([2]string{name, string(warning.Code)}, true); !again {
			cmd.PrintErrf("warning: %s: %s\n", render.Line(name), render.Line(warning.Message))
		}
	}
}

// onResource makes a command whose first argument names a resource. If its use ends
// in "...", the last argument may be repeated, and left out if it is in brackets.
func (g *globals) onResource(
	cmd *cobra.Command, listing api.Listing, run func(cmd *cobra.Command, c *client.Client, name string) error,
) *cobra.Command {
	if strings.Contains(cmd.Use, "...") {
		exact := cmd.Args
		words := strings.Count(cmd.Use, " ")
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if len(args) >= words-strings.Count(cmd.Use, "[") {
				return nil
			}
			return exact(cmd, args)
		}
	}
	cmd.ValidArgsFunction = g.completeNames(listing)
	cmd.RunE = g.withClient(func(cmd *cobra.Command, c *client.Client) error { return run(cmd, c, cmd.Flags().Arg(0)) })
	return cmd
}

// resourceReportCommand is onResource for a command that shows the answer to one call.
func resourceReportCommand[Answer any](
	g *globals, cmd *cobra.Command, listing api.Listing,
	ask func(ctx context.Context, c *client.Client, name string) (Answer, error),
) *cobra.Command {
	return g.onResource(cmd, listing, func(cmd *cobra.Command, c *client.Client, name string) error {
		answer, err := ask(cmd.Context(), c, name)
		if err != nil {
			return err
		}
		return show(cmd, g, answer)
	})
}

// inspectCommands are those that StateStores and Indexes share.
func inspectCommands(g *globals, kind api.Kind, listing api.Listing, example string) []*cobra.Command {
	noun, name, _ := strings.Cut(example, " ")
	inspect := newCommand("inspect NAME", "Show how each copy stands", "wwctl "+noun+" inspect "+name)
	collisions := newCommand("collisions NAME", "List the keys whose latest record lost a unique claim",
		"wwctl "+noun+" collisions "+name)
	unfit := newCommand("unfit NAME", "List the keys that have no row because of their latest record, and say why",
		"wwctl "+noun+" unfit "+name)
	askCopies := func(ctx context.Context, c *client.Client, name string) ([]api.CopyStatus, error) {
		return c.Copies(ctx, kind, name)
	}
	commands := []*cobra.Command{resourceReportCommand(g, inspect, listing, askCopies)}
	for _, cmd := range []*cobra.Command{collisions, unfit} {
		after := cmd.Flags().String("after", "", "the next of the page before")
		ask := func(ctx context.Context, c *client.Client, name string) (api.Collisions, error) {
			request := api.InspectCollisions{Kind: kind, Name: name, Unfit: cmd == unfit, After: api.PageToken(*after)}
			page, err := c.Collisions(ctx, request)
			for i, listed := range page.Collisions {
				if listed.Primary != nil && !g.json { // the columns say the same, and can be read
					page.Collisions[i].Key, page.Collisions[i].Holder = nil, nil
				}
			}
			return page, err
		}
		commands = append(commands, resourceReportCommand(g, cmd, listing, ask))
	}
	return commands
}

func addForce(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("force", false, "go ahead even if rows would be lost because their records have expired")
}
