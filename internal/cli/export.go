package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/internal/files/exporter"
	"github.com/whitewater-go/whitewater/internal/files/safefile"
	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

type exportFlags struct {
	*globals
	options              exporter.Options
	feed, store, index   string
	format, where, since string
}

type recordSeq = iter.Seq2[api.Record, error]

func exportCommand(g *globals) *cobra.Command {
	cmd := newCommand("export FILE", "Write a Feed, a store or an Index to a CSV, JSON or Parquet file",
		"wwctl export daily.parquet --store cab.daily",
		"wwctl export long.csv --feed cab.trips --since 7d --where 'payload.miles > 20' --columns id,miles,fare")
	cmd.Long += "\n\nThe file appears only when it is whole. FILE may be - for standard output."
	f := &exportFlags{globals: g}
	flags := cmd.Flags()
	flags.StringVar(&f.feed, "feed", "", "the Feed whose records to write")
	flags.StringVar(&f.store, "store", "", "the StateStore whose rows to write")
	flags.StringVar(&f.index, "index", "", "the Index whose rows to write")
	flags.StringVar(&f.where, "where", "", "keep what meets this condition in CEL, such as 'payload.total > 100'")
	flags.StringVar(&f.since, "since", "", "keep what was written since then: 10m, 7d or 2026-01-31T09:30:00Z")
	flags.StringSliceVar(&f.options.Columns, "columns", nil,
		"the members to write, or paths such as customer.city (default: all)")
	flags.StringVar(&f.format, "format", "", "csv, tsv, jsonl, json or parquet (default: by the extension)")
	flags.BoolVar(&f.options.ByteOrderMark, "bom", false, "begin CSV with the mark by which Excel knows UTF-8")
	cmd.MarkFlagsOneRequired("feed", "store", "index")
	cmd.MarkFlagsMutuallyExclusive("feed", "store", "index")
	cmd.RunE = g.withClient(f.run)
	return cmd
}

func (f *exportFlags) chooseFormat(path string) error {
	given, err := tabular.ParseFormat(f.format)
	named, packing := tabular.ByName(path)
	if path == "-" {
		named = tabular.Lines
	}
	f.options.Format, f.options.Packing = cmp.Or(given, named), packing
	if err == nil && f.options.Format == "" {
		err = fmt.Errorf("%s names no format; end it in .csv, .jsonl or .parquet, or add --format", path)
	}
	return err
}

func (f *exportFlags) run(cmd *cobra.Command, c *client.Client) error {
	path := cmd.Flags().Arg(0)
	if err := f.chooseFormat(path); err != nil {
		return err
	}
	if path == "-" && f.options.Format == tabular.Parquet && isTerminal(cmd.OutOrStdout()) {
		return errors.New("a terminal cannot show Parquet; name a file")
	}
	if f.store != "" {
		if err := awaitTable(cmd, c, f.store); err != nil {
			return err
		}
	}
	records, err := f.records(cmd.Context(), c)
	if err != nil {
		return err
	}
	result, err := f.write(cmd, path, records)
	if errors.Is(err, context.Canceled) {
		err = program.ErrInterrupted
	}
	if err != nil {
		return err
	}
	remark(cmd, result.Remarks)
	if f.json && path != "-" {
		return render.JSON(cmd.OutOrStdout(), result)
	}
	cmd.PrintErrf("exported %s\n", pluralize(result.Rows, "row"))
	return nil
}

func (f *exportFlags) write(cmd *cobra.Command, path string, records recordSeq) (exporter.Result, error) {
	if out := cmd.OutOrStdout(); path == "-" && isTerminal(out) {
		return exporter.Write(cmd.Context(), printableWriter{out}, records, f.options)
	} else if path == "-" {
		return exporter.Write(cmd.Context(), out, records, f.options)
	}
	file, err := safefile.Create(path)
	if err != nil {
		return exporter.Result{}, err
	}
	defer file.Discard()
	var read atomic.Int64
	erase := drawLine(cmd.ErrOrStderr(), func(time.Duration) string { return humanize.Comma(read.Load()) + " rows" })
	defer erase()
	counted := func(yield func(api.Record, error) bool) {
		records(func(record api.Record, err error) bool {
			read.Add(1)
			return yield(record, err)
		})
	}
	result, err := exporter.Write(cmd.Context(), file, counted, f.options)
	if err != nil {
		return result, fmt.Errorf("%w\n%s was not written", err, path)
	}
	return result, file.Commit()
}

// records yields a filter's failure as an error, so no file lacks rows that the condition could not judge.
func (f *exportFlags) records(ctx context.Context, c *client.Client) (_ recordSeq, err error) {
	var since time.Time
	var recent string
	if f.since != "" {
		if since, err = parseSince(f.since, time.Now()); err != nil {
			return nil, err
		}
		recent = fmt.Sprintf("ingest_time >= timestamp(%q)", since.UTC().Format(time.RFC3339Nano))
	}
	f.options.Keyed = f.feed == ""
	switch {
	case f.index != "":
		index := client.NewIndex(c, f.index, codec.Bytes(), codec.Bytes()).Strict(strictWait)
		return asRecords(index.Where(f.where).Where(recent).Query(ctx, client.Predicate{})), nil
	case f.store != "":
		definition, err := c.DescribeStore(ctx, f.store)
		f.options.Table = definition.Schema
		store := client.NewStore(c, f.store, codec.Bytes(), codec.Bytes()).Strict(strictWait)
		return asRecords(store.Where(f.where).Where(recent).All(ctx)), err
	}
	var after api.Cursor
	if f.since != "" {
		after, err = c.CursorAt(ctx, f.feed, since)
	}
	if f.where != "" {
		return c.Matching(ctx, api.QueryRecords{Feed: f.feed, After: after, Where: f.where}), err
	}
	return c.Records(ctx, api.StreamRead{Feed: f.feed, After: after}), err
}

func asRecords(rows iter.Seq2[rawRow, error]) recordSeq {
	return func(yield func(api.Record, error) bool) {
		for row, err := range rows {
			if !yield(api.Record{Key: row.Key, Payload: row.Value}, err) {
				return
			}
		}
	}
}

// printableWriter keeps users' text from steering a terminal.
type printableWriter struct{ io.Writer }

func (w printableWriter) Write(data []byte) (int, error) {
	_, err := io.WriteString(w.Writer, program.Printable(string(data)))
	return len(data), err
}
