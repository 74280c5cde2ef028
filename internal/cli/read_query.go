package cli

import (
	"bufio"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func (f *readFlags) addQueryFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.key, "key", "", "read all the records of this key")
	flags.StringVar(&f.where, "where", "", "read all the records that meet a condition in CEL: 'payload.total > 100'")
	flags.BoolVar(&f.reverse, "reverse", false, "read the newest first")
	for _, flag := range []string{"key", "where", "reverse"} {
		cmd.MarkFlagsMutuallyExclusive(flag, "after-event-time-ns")
		cmd.MarkFlagsMutuallyExclusive(flag, "wait")
	}
	for _, other := range []string{"follow", "tail", "new-only"} {
		cmd.MarkFlagsMutuallyExclusive("reverse", other)
	}
}

func (f *readFlags) isQuery() bool { return f.key != "" || f.where != "" || f.reverse }

// query is what the flags ask for after a Cursor, in pages that suit the limit.
func (f *readFlags) query(cmd *cobra.Command, after api.Cursor) api.QueryRecords {
	query := api.QueryRecords{Feed: f.Feed, After: after, Where: f.where, Reverse: f.reverse}
	if f.key != "" {
		query.Key = []byte(f.key)
	}
	if f.limited(cmd) {
		query.Limit = f.Limit
	}
	return query
}

// limited reports whether a stream ends at Limit. By default only a bare --reverse does, as a bare read would.
func (f *readFlags) limited(cmd *cobra.Command) bool {
	bareReverse := f.reverse && f.key == "" && f.where == "" && !f.all && !cmd.Flag("since").Changed
	return cmd.Flag("limit").Changed && !f.Tail || bareReverse
}

// matching yields the query's records from a Cursor on. last is the one that came before a gap, if any.
func (f *readFlags) matching(
	cmd *cobra.Command, c *client.Client, from api.StreamRead, last api.Cursor,
) iter.Seq2[api.Record, error] {
	query := f.query(cmd, from.After)
	query.Feed = from.Feed
	if f.follow {
		return c.FollowMatching(cmd.Context(), query)
	}
	if f.reverse {
		query.Through = last
	}
	return func(yield func(api.Record, error) bool) {
		for record, err := range c.Matching(cmd.Context(), query) {
			if repeated := err == nil && record.Cursor == last; !repeated && !yield(record, err) {
				return
			}
		}
	}
}

// queryTail prints the last records that match, oldest first, or none for --new-only. It returns where the Feed ended.
func (f *readFlags) queryTail(
	cmd *cobra.Command, c *client.Client, out *bufio.Writer, format recordFormat,
) (api.Cursor, error) {
	end, err := c.Fetch(cmd.Context(), api.Fetch{Feed: f.Feed, NewOnly: true})
	if err != nil || end.NextCursor == nil {
		return "", err
	}
	if f.NewOnly {
		return *end.NextCursor, nil
	}
	query := f.query(cmd, f.After)
	query.Through, query.Reverse, query.Limit = *end.NextCursor, true, f.Limit
	var tail []api.Record
	for record, err := range c.Matching(cmd.Context(), query) {
		if f.failures.note(cmd, err) {
			continue
		}
		if err != nil {
			return "", err
		}
		if tail = append(tail, record); int64(len(tail)) == f.Limit {
			break
		}
	}
	slices.Reverse(tail)
	return *end.NextCursor, printPage(out, format, api.Page{Records: tail})
}

// filterFailures counts the records or rows that --where could not judge.
type filterFailures uint64

// note reports whether the error tells of some. It shows the first at once, as the command may never end.
func (n *filterFailures) note(cmd *cobra.Command, err error) bool {
	warning, ok := errors.AsType[api.Warning](err)
	if ok && *n == 0 {
		cmd.PrintErrf("warning: %s\n", render.Line(warning.Message))
	}
	*n += filterFailures(warning.Count)
	return ok
}

// err fails a command that has printed all the rest, so that a script does not take its answer for whole.
func (n filterFailures) err(noun string) error {
	if n == 0 {
		return nil
	}
	return fmt.Errorf("--where failed on %s, which the answer leaves out; have the condition allow for such values",
		pluralize(int64(n), noun))
}
