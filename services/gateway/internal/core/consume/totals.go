package consume

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxSearched is how many of a Feed's last records are searched for totals. Others may have written to it since.
const maxSearched = 1000

// HasLeftTotals reports whether a Feed has recent results of a Pipe that is no longer there.
func (s Service) HasLeftTotals(ctx context.Context, state catalog.State, feed uuid.UUID) (bool, error) {
	horizon, err := s.Router.Horizon(ctx, feed)
	if err != nil {
		return false, err
	}
	for records, err := range s.Router.Read(ctx, horizon, feeds.Query{Tail: true, Limit: maxSearched}) {
		if err != nil {
			return false, err
		}
		isResult := records.Content(records.Len() - 1).Metadata[api.WindowEmitted] != nil
		if isResult && !state.Pipes.Has(records.Producer) {
			return true, nil
		}
	}
	return false, nil
}

// WouldReadAll reports whether a new Pipe would be given every record that its source has ever had.
// A source that is not there has had none.
func (s Service) WouldReadAll(ctx context.Context, state catalog.State, c api.DefinePipe) (bool, error) {
	if feed, ok := state.Feeds.Named(c.Feed); ok {
		horizon, err := s.Router.Horizon(ctx, feed.ID)
		fromBeginning := cmp.Or(c.Start.Kind, api.StartBeginning) == api.StartBeginning
		return horizon.Through == 0 || fromBeginning && horizon.Expired == 0, err
	}
	sub, ok := state.Subscriptions.Named(c.Subscription)
	if !ok {
		return true, nil
	}
	output, _ := state.Feeds.Named(c.EmitFeed)
	for _, source := range state.SourcesOf(sub) {
		if source.ID == output.ID { // which a Pipe over a Domain skips
			continue
		}
		horizon, err := s.Router.Horizon(ctx, source.ID)
		if err != nil || horizon.Expired != 0 {
			return false, err
		}
		all, err := s.Router.Count(ctx, horizon, order.Position{})
		if err != nil {
			return false, err
		}
		if waiting, err := s.Undelivered(ctx, state, sub, source.ID); err != nil || waiting < all {
			return false, err
		}
	}
	return true, nil
}
