package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/internal/files/importer"
	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/internal/files/tabular/cell"
	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// previewRows are all that a dry run shows on a terminal.
const previewRows = 10

type importFlags struct {
	*globals
	options     importer.Options
	feed, store string
	dryRun      bool
	// These are read into the options.
	format, separator, decimal, zone, timeUnit, dateOrder string
	types                                                 []string
}

func importCommand(g *globals) *cobra.Command {
	cmd := newCommand("import FILE", "Write the rows of a CSV, JSON or Parquet file to a Feed or a store, exactly once",
		"wwctl import trips.csv --feed cab.trips --key-field id --time-field pickup --zone America/New_York",
		"wwctl import prices.parquet --store shop.prices --rejects bad.jsonl",
		"wwctl import orders.csv.gz --dry-run")
	cmd.Long += "\n\nFILE may be - for standard input. After a kill, the same command goes on where it was."
	f := &importFlags{globals: g}
	o, flags := &f.options, cmd.Flags()
	flags.StringVar(&f.feed, "feed", "", "the Feed to append to")
	flags.StringVar(&f.store, "store", "", "the StateStore to put rows in")
	flags.BoolVar(&f.dryRun, "dry-run", false, "only check the whole file, and print its rows as JSON")
	flags.StringVar(&o.Rejects, "rejects", "", "a file for bad rows, as JSON lines (default: the first stops it)")
	flags.StringVar(&o.Again, "again", "", "any label, such as 2, under which to import the same file once more")

	flags.StringVar(&o.KeyField, "key-field", "", "the column or JSON field of each row's key (default: made up)")
	flags.StringVar(&o.Key, "key", "", "one key for every row, which keeps them in order however the Feed is split")
	flags.StringVar(&o.TimeField, "time-field", "", "the column or JSON field of each row's event time")
	flags.StringVar(&f.zone, "zone", "", "the zone of times that have none, such as UTC or Europe/Oslo")
	flags.StringVar(&f.dateOrder, "date-order", "", "dmy or mdy, for dates such as 01/02/2026")
	flags.StringVar(&f.timeUnit, "time-unit", "", "the unit of times that are numbers: s, ms, us or ns")

	flags.StringSliceVar(&f.types, "types", nil,
		"columns' types, as in zip=text: text, number, integer, boolean, timestamp, json or skip")
	flags.StringArrayVar(&o.Nulls, "null", nil, "a cell that stands for no value, such as N/A; may be repeated")
	flags.StringVar(&f.decimal, "decimal", "", "point or comma, for numbers such as 1,234")

	flags.StringVar(&f.format, "format", "", "csv, tsv, jsonl, json or parquet (default: by extension or content)")
	flags.StringVar(&o.Encoding, "encoding", "", "that of text without a byte-order mark (default: utf-8)")
	flags.StringVar(&f.separator, "separator", "", "the character between cells, or tab")
	flags.Int64Var(&o.Layout.HeaderLine, "header-line", 0, "the line that has the header")
	flags.StringSliceVar(&o.Layout.Header, "header", nil, "the names of the columns, for a file without a header")
	flags.BoolVar(&o.Layout.EveryRow, "every-row", false, "take rows that look like units, totals or notes for data")

	cmd.MarkFlagsOneRequired("feed", "store", "dry-run")
	cmd.MarkFlagsMutuallyExclusive("feed", "store")
	cmd.MarkFlagsMutuallyExclusive("key", "key-field")
	cmd.RunE = g.withClient(f.run)
	return cmd
}

// choose reads a flag that has a few values, or none.
func choose[Value any](flag, given, among string, values map[string]Value) (Value, error) {
	value, known := values[strings.ToLower(given)]
	if !known && given != "" {
		return value, fmt.Errorf("--%s is %s", flag, among)
	}
	return value, nil
}

func (f *importFlags) parse() error {
	o := &f.options
	var errs [7]error
	o.Format, errs[0] = tabular.ParseFormat(f.format)
	o.Types, errs[1] = importer.ParseTypes(f.types)
	o.Mark, errs[2] = choose("decimal", f.decimal, "point or comma",
		map[string]cell.Mark{"point": cell.Point, ".": cell.Point, "comma": cell.Comma, ",": cell.Comma})
	o.Clock.Order, errs[3] = choose("date-order", f.dateOrder, "dmy or mdy",
		map[string]cell.Order{"dmy": cell.DayFirst, "mdy": cell.MonthFirst})
	o.Clock.Unit, errs[4] = choose("time-unit", f.timeUnit, "s, ms, us or ns", timeUnits)
	if f.zone != "" {
		o.Clock.Zone, errs[5] = scalar.Zone(f.zone)
		errs[5] = flagError("zone", errs[5])
	}
	if utf8.RuneCountInString(f.separator) == 1 {
		o.Layout.Separator, _ = utf8.DecodeRuneInString(f.separator)
	} else {
		o.Layout.Separator, errs[6] = choose("separator", f.separator, "one character, or tab",
			map[string]rune{"tab": '\t', `\t`: '\t'})
	}
	return errors.Join(errs[:]...)
}

func (f *importFlags) target(cmd *cobra.Command, c *client.Client) (importer.Target, error) {
	retryFor := client.DefaultProducerRetryFor // the flag's own default is too short for a long import
	if cmd.Flag("retry-for").Changed {
		retryFor = max(f.retryFor, 0)
	}
	if f.store != "" {
		store, err := c.DescribeStore(cmd.Context(), f.store)
		return &importer.Store{StateStore: store, Mutate: c.Mutate, RetryFor: retryFor}, err
	}
	target := &importer.Feed{Client: c, Name: f.feed, RetryFor: retryFor}
	if f.feed == "" {
		return target, nil
	}
	target.Adding = func() {
		cmd.PrintErrf("%s has records already, and this import adds every row of the file: "+
			"one that has grown or changed counts as new\n", f.feed)
	}
	feed, err := c.DescribeFeed(cmd.Context(), f.feed)
	if errors.Is(err, api.Unauthorized) { // a key may be allowed only to write
		return target, nil
	}
	target.Schema = feed.EffectiveSchema
	return target, err
}

func (f *importFlags) run(cmd *cobra.Command, c *client.Client) error {
	f.options.Name = cmd.Flags().Arg(0)
	if err := f.parse(); err != nil {
		return err
	}
	target, err := f.target(cmd, c)
	if err != nil {
		return err
	}
	source, closeSource, err := f.open(cmd)
	if err != nil {
		return err
	}
	defer closeSource()

	var progress importer.Progress
	erase := drawImport(cmd, &progress)
	im, err := importer.Prepare(cmd.Context(), source, target, f.options, &progress)
	erase()
	if err != nil {
		return explainImport(err, "Nothing was written")
	}
	defer im.Close()
	remark(cmd, im.Remarks)
	if f.dryRun {
		return f.preview(cmd, im)
	}
	erase = drawImport(cmd, &progress)
	outcome, err := im.Run(cmd.Context())
	erase()
	if err != nil {
		return explainImport(err, "Some rows may be written, and the same command goes on after them")
	}
	return f.report(cmd, outcome)
}

func (f *importFlags) open(cmd *cobra.Command) (_ *importer.Source, done func(), _ error) {
	in, closeInput := cmd.InOrStdin(), func() {}
	if f.options.Name != "-" {
		file, err := os.Open(f.options.Name)
		if err != nil {
			return nil, nil, err
		}
		in, closeInput = file, func() { _ = file.Close() } // it is only read
	}
	source, err := program.Interruptible(cmd.Context(), func() (*importer.Source, error) { return importer.Open(in) })
	if err != nil {
		closeInput()
		return nil, nil, err
	}
	return source, func() {
		source.Close()
		closeInput()
	}, nil
}

func drawImport(cmd *cobra.Command, progress *importer.Progress) (erase func()) {
	return drawLine(cmd.ErrOrStderr(), func(time.Duration) string {
		writing, share, rows := progress.Now()
		verb := "checking"
		if writing {
			verb = "writing"
		}
		return fmt.Sprintf("%s  %s row %s", bar(share), verb, humanize.Comma(rows))
	})
}

func remark(cmd *cobra.Command, remarks []string) {
	for _, text := range remarks {
		cmd.PrintErrln(render.Line(text))
	}
}

func explainImport(err error, state string) error {
	if errors.Is(err, context.Canceled) {
		err = program.ErrInterrupted
	}
	if _, bad := errors.AsType[*tabular.BadRow](err); bad {
		return fmt.Errorf("%w. %s; to set bad rows aside, add --rejects FILE", err, state)
	}
	return fmt.Errorf("%w. %s", err, state)
}

var errEnough = errors.New("enough rows have been shown")

func (f *importFlags) preview(cmd *cobra.Command, im *importer.Import) error {
	for _, column := range im.Columns() {
		if column.Type != "" && column.Type != cell.Skip {
			cmd.PrintErrf("%-10s %s\n", column.Type, render.Line(column.Name))
		}
	}
	out := bufio.NewWriterSize(cmd.OutOrStdout(), 256<<10)
	onTerminal, shown := isTerminal(cmd.OutOrStdout()), 0
	err := im.Each(cmd.Context(), 1, func(r *importer.Record) error {
		if !onTerminal {
			return rawPayload(out, api.Record{Payload: r.Payload})
		}
		if shown++; shown > previewRows {
			return errEnough
		}
		return printablePayload(out, api.Record{Payload: r.Payload})
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	if err := errors.Join(err, out.Flush()); err != nil {
		return err
	}
	cmd.PrintErrf("%s can be imported%s; nothing was written\n",
		pluralize(im.Rows-im.Rejected, "row"), f.rejected(im.Rejected))
	return nil
}

func (f *importFlags) rejected(rows int64) string {
	if rows == 0 {
		return ""
	}
	return fmt.Sprintf(", with %s set aside in %s", pluralize(rows, "bad row"), f.options.Rejects)
}

func (f *importFlags) report(cmd *cobra.Command, o importer.Outcome) error {
	if o.Unlisted > 0 {
		cmd.PrintErrf("the store refused %s in an earlier run; see that run's --rejects file\n",
			pluralize(o.Unlisted, "row"))
	}
	name, rejected := f.feed+f.store, f.rejected(o.Rejected-o.Unlisted)
	switch {
	case f.json:
		return render.JSON(cmd.OutOrStdout(), o)
	case o.Earlier == 0:
		cmd.PrintErrf("wrote %s to %s%s\n", pluralize(o.Written, "row"), name, rejected)
	case o.Written > 0:
		cmd.PrintErrf("wrote %s to %s after the %s of an earlier run%s\n",
			pluralize(o.Written, "row"), name, humanize.Comma(o.Earlier), rejected)
	default:
		cmd.PrintErrf("wrote nothing: this file was already imported into %s, as %s%s\n"+
			"To import it once more, add --again with a new label\n", name, pluralize(o.Earlier, "row"), rejected)
	}
	return nil
}
