package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// mutationCommand makes a command that sends one operation on the row that its arguments name.
func (g *globals) mutationCommand(cmd *cobra.Command, build func(storeSession) (api.RowOp, error)) *cobra.Command {
	flags := cmd.Flags()
	since := flags.Uint64("if-unchanged-since", 0,
		"fail unless the row is there, and was last written at or before this sequence")
	id := flags.String("mutation-id", "", "a UUID that makes the command safe to repeat for a day")
	return g.onStore(cmd, func(s storeSession) error {
		op, err := build(s)
		if err == nil {
			op.RowKey, err = s.key(s.args())
		}
		if err != nil {
			return err
		}
		if flags.Changed("if-unchanged-since") {
			op.IfUnchangedSince = since
		}
		request := api.Mutate{Store: s.StateStore.Name, Op: &op}
		request.MutationID, err = uuid.Parse(cmp.Or(*id, uuid.NewString()))
		if err != nil {
			return fmt.Errorf("--mutation-id %q is not a UUID", *id)
		}
		done, err := s.client.Mutate(cmd.Context(), request)
		switch {
		case errors.Is(err, api.Unknown):
			return fmt.Errorf("%w\nTo settle it, repeat the command with --mutation-id %s", err, request.MutationID)
		case err != nil:
			return err
		case g.json:
			return render.JSON(cmd.OutOrStdout(), done)
		}
		cmd.PrintErrf("done at sequence %d\n", done.Sequence)
		for _, sum := range done.Values {
			if _, err := fmt.Fprintln(cmd.OutOrStdout(), scalar.Spelling(sum)); err != nil {
				return err
			}
		}
		return nil
	})
}

func putCommand(g *globals) *cobra.Command {
	cmd := newCommand("put NAME [KEY...]", "Write a row; a store with a primary key takes the key from the payload",
		"wwctl store put shop.stock kayak --payload 3 --named city=oslo --if-absent",
		"wwctl store put shop.lines --payload '{\"order\":1042,\"line\":1,\"item\":\"kayak\"}'")
	cmd.Long += "\n\n" + valueHelp
	flags := cmd.Flags()
	payload := flags.String("payload", "", "the payload, as text")
	file := flags.String("payload-file", "", "a file whose bytes are the payload, or - for standard input")
	named := flags.StringArray("named", nil, "a named key's value as name=value; repeat a name to make a tuple")
	ifAbsent := flags.Bool("if-absent", false, "fail if the row is there")
	cmd.MarkFlagsOneRequired("payload", "payload-file")
	cmd.MarkFlagsMutuallyExclusive("payload", "payload-file")
	return g.mutationCommand(cmd, func(storeSession) (op api.RowOp, err error) {
		op = api.RowOp{Kind: api.PutRow, Payload: []byte(*payload), IfAbsent: *ifAbsent}
		op.Named, err = parseNamed(*named)
		if err != nil || *file == "" {
			return op, err
		}
		in, err := openInput(cmd, *file)
		if err != nil {
			return op, err
		}
		defer in.Close()
		op.Payload, err = program.Interruptible(cmd.Context(), func() ([]byte, error) {
			return io.ReadAll(io.LimitReader(in, api.MaxRowBytes+1))
		})
		if len(op.Payload) > api.MaxRowBytes {
			return op, fmt.Errorf("%s is over the limit of %d bytes for one row", *file, api.MaxRowBytes)
		}
		return op, err
	})
}

func patchCommand(g *globals) *cobra.Command {
	cmd := newCommand("patch NAME KEY...", "Change some members of a JSON row, and leave the rest",
		`wwctl store patch shop.lines 1042 1 --payload '{"price":17.50,"note":null}'`)
	patch := cmd.Flags().String("payload", "", "a JSON object of the members to change; null removes one")
	named := cmd.Flags().StringArray("named", nil, "a named key's new value as name=value; the others stay")
	cmd.MarkFlagsOneRequired("payload")
	return g.mutationCommand(cmd, func(storeSession) (api.RowOp, error) {
		entries, err := parseNamed(*named)
		return api.RowOp{Kind: api.PatchRow, Payload: []byte(*patch), Named: entries}, err
	})
}

func addCommand(g *globals) *cobra.Command {
	cmd := newCommand("add NAME KEY...", "Add to a number in a row, exactly, and print the sum",
		"wwctl store add shop.stock kayak --amount -1",
		"wwctl store add shop.lines 1042 1 --field price --amount 0.10")
	field := cmd.Flags().String("field", "", "the member that holds the number, unless the payload is one")
	amount := cmd.Flags().String("amount", "", "the number to add; a row or a member that is missing begins at 0")
	cmd.MarkFlagsOneRequired("amount")
	return g.mutationCommand(cmd, func(storeSession) (api.RowOp, error) {
		number, err := scalar.ParseNumber(*amount)
		if err != nil {
			return api.RowOp{}, fmt.Errorf("--amount: %w", err)
		}
		return api.RowOp{Kind: api.AddToRow, Field: *field, Amount: json.Number(number.String())}, nil
	})
}

func parseNamed(pairs []string) (entries []api.NamedEntry, err error) {
	for _, pair := range pairs {
		name, text, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("--named %q has no =; write it as city=oslo", pair)
		}
		value, err := parseValue(text)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(entries, func(e api.NamedEntry) bool { return e.Name == name })
		if at < 0 {
			at = len(entries)
			entries = append(entries, api.NamedEntry{Name: name})
		}
		entries[at].Values = append(entries[at].Values, value)
	}
	return entries, nil
}

func deleteCommand(g *globals) *cobra.Command {
	cmd := newCommand("delete NAME KEY...", "Remove a row, if there is one", "wwctl store delete shop.stock kayak")
	return g.mutationCommand(cmd, func(storeSession) (api.RowOp, error) { return api.RowOp{Kind: api.DeleteRow}, nil })
}

func loadCommand(g *globals) *cobra.Command {
	cmd := newCommand("load NAME", "Put each JSON line of standard input as a row",
		"wwctl store load shop.lines < lines.jsonl",
		"wwctl store load shop.stock --key-field item < stock.jsonl")
	var format lineFormat
	cmd.Flags().StringVar(&format.keyField, "key-field", "",
		"the JSON field that holds each line's key, unless the store has a primary key")
	return g.onStore(cmd, func(s storeSession) error {
		if s.hasPrimaryKey() == (format.keyField != "") {
			return errors.New("give --key-field exactly if the store has no primary key")
		}
		store := s.rows(nil)
		rows := store.NewUpserter()
		defer rows.Close()
		lineOf, err := program.Interruptible(cmd.Context(), func() (lineOf []int, err error) {
			err = eachLine(cmd.InOrStdin(), api.MaxRowBytes, func(number int, line []byte) error {
				message, err := format.message(bytes.Clone(bytes.TrimSpace(line)), client.Message{})
				if err == nil {
					err = rows.Send(cmd.Context(), store.PutOp(message.Key, message.Payload))
				}
				if err == nil {
					lineOf = append(lineOf, number)
				}
				return err
			})
			return lineOf, err
		})
		return reportLoad(cmd, g, lineOf, err, rows.Flush(cmd.Context()))
	})
}

// reportLoad says what became of the rows, each of which came from the line at its place in lineOf.
func reportLoad(cmd *cobra.Command, g *globals, lineOf []int, readErr, flushErr error) error {
	written := len(lineOf)
	refused, some := errors.AsType[*client.Refusals](flushErr)
	switch {
	case cmd.Context().Err() != nil || flushErr != nil && !some:
		return fmt.Errorf("%w\nSome rows may have been written; loading the same lines again is safe",
			cmp.Or(flushErr, readErr, cmd.Context().Err()))
	case some:
		for _, refusal := range refused.First {
			cmd.PrintErrf("line %d: %s\n", lineOf[refusal.Index], render.Line(refusal.Err.Error()))
		}
		summary := fmt.Errorf("refused %s, and wrote %d", pluralize(refused.Count, "row"), written-refused.Count)
		return errors.Join(readErr, summary)
	case readErr != nil:
		return fmt.Errorf("%w\nWrote %s before that, and none after", readErr, pluralize(written, "row"))
	case g.json:
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "{\"rows\":%d}\n", written)
		return err
	}
	cmd.PrintErrf("wrote %s\n", pluralize(written, "row"))
	return nil
}
