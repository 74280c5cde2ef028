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

// EndsInLeftTotals reports whether a Feed's last record is a result of a Pipe that is no longer there.
func (s Service) EndsInLeftTotals(ctx context.Context, state catalog.State, feed uuid.UUID) (left bool, _ error) {
	horizon, err := s.Router.Horizon(ctx, feed)
	if err != nil {
		return false, err
	}
	for records, err := range s.Router.Read(ctx, horizon, feeds.Query{Tail: true, Limit: 1}) {
		if err != nil {
			return false, err
		}
		isResult := records.Content(records.Len() - 1).Metadata[api.WindowEmitted] != nil
		left = isResult && !state.Pipes.Has(records.Producer)
	}
	return left, nil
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
