package cli

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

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
}

func addRowFlags(cmd *cobra.Command, g *globals) *rowFlags {
	f := &rowFlags{globals: g}
	cmd.Flags().Int64Var(&f.limit, "limit", 0, "the most rows to print (default: all)")
	cmd.Flags().BoolVar(&f.strict, "strict", false, "wait for every record that the Feed has acknowledged")
	cmd.Flags().BoolVar(&f.payloadOnly, "payload-only", false, "print each payload and a newline, and nothing else")
	return f
}

// print gives a terminal a line for each row, and anything else JSON. keyed is false
// where the key is made of columns, which the payload shows better.
func (f *rowFlags) print(cmd *cobra.Command, rows iter.Seq2[rawRow, error], keyed bool) error {
	out := bufio.NewWriterSize(cmd.OutOrStdout(), 256<<10)
	onTerminal := isTerminal(cmd.OutOrStdout())
	var printed int64
	width := 0
	for row, err := range rows {
		switch {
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
			return errors.Join(err, out.Flush())
		}
	}
	if printed == 0 {
		cmd.PrintErrln("there are no such rows")
	}
	return out.Flush()
}

const valueHelp = `A value is an integer, true, false or null if it reads as one, and else text. For a
field that is a record's key or metadata it is bytes. Put text:, bytes: or base64:
before it to say otherwise.`

// parseValue reads a typed value for a field, which is nil if the store's writers fill it.
func parseValue(text string, field *api.Field) (api.Value, error) {
	kind, rest, _ := strings.Cut(text, ":")
	switch kind {
	case text: // it has no colon
	case "text":
		return api.TextValue(rest), nil
	case "bytes":
		return api.BytesValue([]byte(rest)), nil
	case "base64":
		data, err := base64.StdEncoding.DecodeString(rest)
		if err != nil {
			err = fmt.Errorf("%q is not padded base64", rest)
		}
		return api.BytesValue(data), err
	}
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case text == "null":
		return api.Value{}, nil
	case field != nil && field.Kind != api.FieldProjection:
		return api.BytesValue([]byte(text)), nil
	case text == "true" || text == "false":
		return api.BoolValue(text == "true"), nil
	case err == nil && strconv.FormatInt(n, 10) == text: // so that 0150 stays a postcode
		return api.IntValue(n), nil
	}
	return api.TextValue(text), nil
}

// parseValues reads a value for each of the first fields.
func parseValues(texts []string, fields []api.Field) ([]api.Value, error) {
	values := make([]api.Value, len(texts))
	for i, text := range texts {
		var field *api.Field
		if i < len(fields) {
			field = &fields[i]
		}
		value, err := parseValue(text, field)
		if err != nil {
			return nil, err
		}
		values[i] = value
	}
	return values, nil
}

// parseBound is nil if the flag was not given.
func parseBound(cmd *cobra.Command, flag string, fields []api.Field) (*api.Bound, error) {
	if !cmd.Flag(flag).Changed {
		return nil, nil
	}
	values, err := parseValues([]string{cmd.Flag(flag).Value.String()}, fields)
	if err != nil {
		return nil, err
	}
	return &api.Bound{Value: values[0]}, nil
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
	after := collisions.Flags().String("after", "", "the next of the page before")
	askCopies := func(ctx context.Context, c *client.Client, name string) ([]api.CopyStatus, error) {
		return c.Copies(ctx, kind, name)
	}
	askCollisions := func(ctx context.Context, c *client.Client, name string) (api.Collisions, error) {
		return c.Collisions(ctx, api.InspectCollisions{Kind: kind, Name: name, After: api.PageToken(*after)})
	}
	return []*cobra.Command{
		resourceReportCommand(g, inspect, listing, askCopies),
		resourceReportCommand(g, collisions, listing, askCollisions),
	}
}

func addForce(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("force", false, "go ahead even if rows would be lost because their records have expired")
}
