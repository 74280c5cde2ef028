package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/whitewater-go/whitewater/internal/program"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

type readFlags struct {
	api.Fetch
	afterEventTime   int64
	all, payloadOnly bool
}

func readCommand(g *globals) *cobra.Command {
	var f readFlags
	cmd := &cobra.Command{
		Use:   "read",
		Short: "Read a page of a Feed, or all of it",
		Long: `  wwctl read --feed shop.orders --tail --limit 10
  wwctl read --feed shop.orders --all --payload-only > orders.jsonl

Read a page of a Feed, or all of it. Reading changes nothing.`,
		Args: cobra.NoArgs,
		RunE: g.withClient(f.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Feed, "feed", "", "the Feed to read")
	flags.StringVar((*string)(&f.After), "after", "", "start after this Cursor")
	flags.Int64Var(&f.afterEventTime, "after-event-time-ns", 0, "keep records with this event time or a later one")
	flags.Int64Var(&f.Limit, "limit", 100, "the most records to read")
	flags.Int64Var(&f.WaitMillis, "wait", 0, "milliseconds to wait for a record if there is none")
	flags.BoolVar(&f.Tail, "tail", false, "read the last records instead of the first")
	flags.BoolVar(&f.NewOnly, "new-only", false, "read nothing, and give the Cursor of the Feed's end")
	flags.BoolVar(&f.all, "all", false, "read to the Feed's end, and print one JSON record a line")
	flags.BoolVar(&f.payloadOnly, "payload-only", false, "print each payload and a newline, and nothing else")
	_ = cmd.MarkFlagRequired("feed") // it is defined just above
	for _, pageOnly := range []string{"after-event-time-ns", "limit", "wait", "tail", "new-only"} {
		cmd.MarkFlagsMutuallyExclusive("all", pageOnly)
	}
	return cmd
}

func (f *readFlags) run(cmd *cobra.Command, c *client.Client) error {
	out := bufio.NewWriterSize(cmd.OutOrStdout(), 256<<10)
	show := f.printer(out, isTerminal(cmd.OutOrStdout()))
	if f.all {
		for record, err := range c.Records(cmd.Context(), api.StreamRead{Feed: f.Feed, After: f.After}) {
			if err == nil {
				err = show(record)
			}
			if err != nil {
				return errors.Join(err, out.Flush())
			}
		}
		return out.Flush()
	}

	if cmd.Flag("after-event-time-ns").Changed {
		f.AfterEventTime = new(api.Nanos(f.afterEventTime))
	}
	page, err := f.fetch(cmd.Context(), c)
	if err != nil {
		return err
	}
	if !f.payloadOnly {
		return printIndented(cmd.OutOrStdout(), page)
	}
	for _, record := range page.Records {
		_ = show(record) // the buffer keeps the error for Flush
	}
	if err := out.Flush(); err != nil {
		return err
	}
	if !cmd.Flag("limit").Changed && !f.Tail && int64(len(page.Records)) == f.Limit {
		cmd.PrintErrf("stopped at %d records; --all reads to the end\n", f.Limit)
	}
	return nil
}

// fetch makes one request, or as many as a limit above the largest page needs.
func (f *readFlags) fetch(ctx context.Context, c *client.Client) (api.Page, error) {
	if f.Limit < 1 {
		return api.Page{}, errors.New("--limit must be at least 1; --all reads everything")
	}
	page, err := c.Fetch(ctx, f.Fetch)
	more := f.Limit > api.MaxPageRecords && !f.Tail && f.AfterEventTime == nil && len(page.Records) > 0
	for more && err == nil && int64(len(page.Records)) < f.Limit {
		var next api.Page
		next, err = c.Fetch(ctx, api.Fetch{Feed: f.Feed, After: *page.NextCursor, Limit: f.Limit - int64(len(page.Records))})
		page.Records, page.NextCursor, more = append(page.Records, next.Records...), next.NextCursor, len(next.Records) > 0
	}
	return page, err
}

// printer writes payloads byte for byte, except to a terminal, which they could steer.
func (f *readFlags) printer(out *bufio.Writer, terminal bool) func(api.Record) error {
	encoder := json.NewEncoder(out)
	return func(record api.Record) error {
		switch {
		case !f.payloadOnly:
			if record.Metadata == nil {
				record.Metadata = map[string][]byte{}
			}
			return encoder.Encode(record)
		case terminal:
			_, _ = out.WriteString(program.Printable(string(record.Payload)))
		default:
			_, _ = out.Write(record.Payload)
		}
		return out.WriteByte('\n')
	}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
