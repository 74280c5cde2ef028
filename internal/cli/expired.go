package cli

import (
	"cmp"
	"errors"
	"iter"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// explainExpiry gives the remedy for an expired Cursor as flags.
func explainExpiry(err error) error {
	if !errors.Is(err, api.CursorExpired) {
		return err
	}
	expired := api.AsError(err)
	return expired.WithRemedy("to accept the gap, go on with --after %s, or add --skip-expired", expired.Earliest)
}

// skips reports whether the read should go on past a gap, and if so moves After there.
func (f *readFlags) skips(cmd *cobra.Command, err error) bool {
	if !f.skipExpired || !errors.Is(err, api.CursorExpired) || api.AsError(err).Earliest == f.After {
		return false
	}
	f.After = api.AsError(err).Earliest
	cmd.PrintErrf("records expired before they were read; going on after %s\n", render.Line(string(f.After)))
	return true
}

// records is the Feed's stream from a Cursor, across the gaps that may be skipped.
func (f *readFlags) records(cmd *cobra.Command, c *client.Client, after api.Cursor) iter.Seq2[api.Record, error] {
	return func(yield func(api.Record, error) bool) {
		f.After = after
		request := api.StreamRead{Feed: f.Feed, After: after, Follow: f.follow}
		var last api.Cursor
	restart:
		for {
			read := c.Records(cmd.Context(), request)
			if f.isQuery() {
				read = f.matching(cmd, c, request, last)
			}
			for record, err := range read {
				if f.skips(cmd, err) {
					// After a gap the Cursor names the Feed, which may have been renamed by then.
					request.Feed = ""
					request.After = f.After
					continue restart
				}
				last = cmp.Or(record.Cursor, last)
				if !yield(record, err) {
					return
				}
			}
			return
		}
	}
}
