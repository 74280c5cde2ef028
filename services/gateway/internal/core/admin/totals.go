package admin

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// checkReplacesNoTotals refuses a new Pipe that would put totals of fewer records in the place of a dropped one's.
func (s Service) checkReplacesNoTotals(ctx context.Context, state catalog.State, c api.DefinePipe) error {
	if _, there := state.Pipes.Named(c.Name); there || c.Operation.Kind != api.OperationWindow {
		return nil
	}
	const inPlace = "; CREATE OR REPLACE PIPE changes a Pipe and keeps its totals"
	if store, ok := state.StateStores.Named(c.OutputStore); ok && store.Manual && s.Query.HasRows(ctx, store) {
		return api.Disallow("StateStore %s has rows, whose totals a new Pipe would replace", store.Name).
			WithRemedy("name another store, or empty it with `wwctl store clear %s`"+inPlace, store.Name)
	}
	feed, ok := state.Feeds.Named(c.EmitFeed)
	if !ok || c.Store != "" { // a view begins with all of its store's rows
		return nil
	}
	if left, err := s.Consume.HasLeftTotals(ctx, state, feed.ID); !left {
		return err
	}
	if w := c.Operation.Windowing; w.Watermark == nil && w.MaxLate == nil {
		const cause = "Feed %s has the totals of a dropped Pipe, and this one would follow them with those of fewer " +
			"records, since it emits its rows as they grow"
		return api.Disallow(cause, feed.Name).WithRemedy("emit to another Feed" + inPlace)
	}
	if all, err := s.Consume.WouldReadAll(ctx, state, c); all || err != nil {
		return err
	}
	const cause = "Feed %s has the totals of a dropped Pipe, and this one would follow them with those of fewer " +
		"records, since it does not begin with its source's first"
	return api.Disallow(cause, feed.Name).
		WithRemedy("emit to another Feed, or read the source from its beginning" + inPlace)
}
