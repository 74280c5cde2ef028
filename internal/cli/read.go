package cli

import (
	"bufio"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

type readFlags struct {
	*globals
	api.Fetch
	afterEventTime           int64
	since                    string
	all, follow, payloadOnly bool
	skipExpired, reverse     bool
	key, where               string
	failures                 filterFailures
}

func readCommand(g *globals) *cobra.Command {
	f := readFlags{globals: g}
	cmd := &cobra.Command{
		Use:   "read",
		Short: "Read a page of a Feed, all of it, or its records as they come",
		Long: `  wwctl read --feed shop.orders --tail --limit 10
  wwctl read --feed shop.orders --since 10m --follow
  wwctl read --feed shop.orders --key order-1 --reverse
  wwctl read --feed shop.orders --where 'payload.total > 100' --since 1d
  wwctl read --feed shop.orders --all --payload-only > orders.jsonl

Read a page of a Feed, all of it, or its records as they come. Reading changes
nothing. A terminal gets a row for each record, and anything else gets JSON.`,
		Args: cobra.NoArgs,
		RunE: g.withClient(f.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Feed, "feed", "", "the Feed to read")
	flags.StringVar((*string)(&f.After), "after", "", "start after this Cursor")
	flags.StringVar(&f.since, "since", "", "read all that was written since then: 10m, 7d or 2026-01-31T09:30:00Z")
	flags.Int64Var(&f.afterEventTime, "after-event-time-ns", 0, "keep records with this event time or a later one")
	flags.Int64Var(&f.Limit, "limit", 100,
		"the most records to read; with --all, --since, --follow, --key or --where, only if given")
	flags.Int64Var(&f.WaitMillis, "wait", 0, "how long to wait for a record if there is none: 5s, or milliseconds")
	program.Respell(flags.Lookup("wait"), asMillis)
	flags.BoolVar(&f.Tail, "tail", false, "read the last records instead of the first")
	flags.BoolVar(&f.NewOnly, "new-only", false,
		"skip what is there, and give the Cursor of the Feed's end or --follow from it")
	flags.BoolVar(&f.all, "all", false, "read to the Feed's end, and print one JSON record a line")
	flags.BoolVar(&f.follow, "follow", false, "go on with new records, until Ctrl-C or the Feed is sealed")
	flags.BoolVar(&f.payloadOnly, "payload-only", false, "print each payload and a newline, and nothing else")
	flags.BoolVar(&f.skipExpired, "skip-expired", false,
		"if records expire before they are read, say so and go on instead of failing")
	f.addQueryFlags(cmd)
	_ = cmd.MarkFlagRequired("feed") // it is defined just above
	for flag, excluded := range map[string][]string{
		"all":    {"after-event-time-ns", "wait", "tail", "new-only"},
		"since":  {"after-event-time-ns", "wait", "tail", "new-only", "after"},
		"follow": {"after-event-time-ns", "wait"},
	} {
		for _, other := range excluded {
			cmd.MarkFlagsMutuallyExclusive(flag, other)
		}
	}
	return cmd
}

// format is how records are printed, and whether that is as JSON.
func (f *readFlags) format(onTerminal bool) (recordFormat, bool) {
	switch {
	case f.payloadOnly && onTerminal:
		return printablePayload, false
	case f.payloadOnly:
		return rawPayload, false
	case onTerminal && !f.json:
		return recordRows(), false
	}
	return jsonLine, true
}

func (f *readFlags) run(cmd *cobra.Command, c *client.Client) error {
	if f.Limit < 1 {
		return errors.New("--limit must be at least 1; --all reads everything")
	}
	if cmd.Flag("key").Changed && f.key == "" {
		return errors.New("--key is empty, and no record's is; give a key, or leave it out to read those of all keys")
	}
	out := bufio.NewWriterSize(cmd.OutOrStdout(), 256<<10)
	format, asJSON := f.format(isTerminal(cmd.OutOrStdout()))
	if f.all || f.follow || cmd.Flag("since").Changed || f.isQuery() {
		err := f.stream(cmd, c, out, format)
		if f.follow && cmd.Context().Err() != nil {
			err = nil // Ctrl-C is how following ends
		}
		return errors.Join(explainExpiry(err), out.Flush(), f.failures.err("record"))
	}

	if cmd.Flag("after-event-time-ns").Changed {
		f.AfterEventTime = new(api.Nanos(f.afterEventTime))
	}
	page, err := f.fetch(cmd.Context(), c)
	for f.skips(cmd, err) {
		page, err = f.fetch(cmd.Context(), c)
	}
	if err != nil {
		return explainExpiry(err)
	}
	if asJSON {
		return render.JSON(cmd.OutOrStdout(), page)
	}
	if err := printPage(out, format, page); err != nil {
		return err
	}
	cutByDefaultLimit := !cmd.Flag("limit").Changed && !f.Tail && !page.Sealed && int64(len(page.Records)) == f.Limit
	switch {
	case cutByDefaultLimit:
		cmd.PrintErrf("stopped at %s; --all reads to the end\n", pluralize(f.Limit, "record"))
	case f.payloadOnly:
	case page.Sealed:
		f.remarkSealed(cmd)
	case page.NextCursor == nil:
		cmd.PrintErrln("there are no records")
	default:
		cmd.PrintErrf("go on with --after %s\n", render.Line(string(*page.NextCursor)))
	}
	return nil
}

func (f *readFlags) remarkSealed(cmd *cobra.Command) {
	cmd.PrintErrf("%s is sealed: no record will follow\n", f.Feed)
}

func printPage(out *bufio.Writer, format recordFormat, page api.Page) error {
	for _, record := range page.Records {
		_ = format(out, record) // the buffer keeps the error for Flush
	}
	return out.Flush()
}

// fetch makes one request, or as many as a limit above the largest page needs.
func (f *readFlags) fetch(ctx context.Context, c *client.Client) (api.Page, error) {
	page, err := c.Fetch(ctx, f.Fetch)
	more := f.Limit > api.MaxPageRecords && !f.Tail && f.AfterEventTime == nil && len(page.Records) > 0
	for more && err == nil && int64(len(page.Records)) < f.Limit {
		earlier := page.Records
		page, err = c.Fetch(ctx, api.Fetch{After: *page.NextCursor, Limit: f.Limit - int64(len(earlier))})
		more = len(page.Records) > 0
		page.Records = append(earlier, page.Records...)
	}
	return page, err
}

// start finds where a stream begins, and prints what --tail asks for before it.
func (f *readFlags) start(
	cmd *cobra.Command, c *client.Client, out *bufio.Writer, format recordFormat,
) (api.Cursor, error) {
	if cmd.Flag("since").Changed {
		since, err := parseSince(f.since, time.Now())
		if err != nil {
			return "", err
		}
		return c.CursorAt(cmd.Context(), f.Feed, since)
	}
	if !f.Tail && !f.NewOnly {
		return f.After, nil
	}
	if f.isQuery() {
		return f.queryTail(cmd, c, out, format)
	}
	page, err := c.Fetch(cmd.Context(), f.Fetch)
	if err != nil || page.NextCursor == nil {
		return "", err
	}
	return *page.NextCursor, printPage(out, format, page)
}

func (f *readFlags) stream(cmd *cobra.Command, c *client.Client, out *bufio.Writer, format recordFormat) error {
	after, err := f.start(cmd, c, out, format)
	if err != nil || (f.Tail || f.NewOnly) && !f.follow {
		return err
	}
	limited := f.limited(cmd)
	left := f.Limit
	for record, err := range f.records(cmd, c, after) {
		if f.failures.note(cmd, err) {
			continue
		}
		if err == nil {
			err = format(out, record)
		}
		if err == nil && f.follow {
			err = out.Flush()
		}
		left--
		if err == nil && limited && left == 0 && !cmd.Flag("limit").Changed {
			cmd.PrintErrf("stopped at %s; --all reads to the start\n", pluralize(f.Limit, "record"))
		}
		if err != nil || limited && left == 0 {
			return err
		}
	}
	switch {
	case f.follow:
		f.remarkSealed(cmd)
	case f.isQuery() && left == f.Limit:
		cmd.PrintErrln("there are no such records")
	}
	return nil
}
