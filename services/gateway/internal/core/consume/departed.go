package consume

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// Undelivered counts the records of one of its Feeds that a Subscription has yet to deliver.
func (s Service) Undelivered(
	ctx context.Context, state catalog.State, sub catalog.Subscription, feed uuid.UUID,
) (uint64, error) {
	answer, err := s.Subscription(sub).look(ctx, false)
	if err != nil {
		return 0, err
	}
	horizon, err := s.Router.Horizon(ctx, feed)
	if err != nil {
		return 0, err
	}
	view := cmp.Or(answer.Subscription.Feeds[feed], &storagerpc.FeedView{})
	for _, source := range state.SourcesOf(sub) {
		if source.ID == feed {
			return s.behind(ctx, source, horizon, &view.Frontier)
		}
	}
	return 0, nil
}
