package consume

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Seek serves the protocol's route, which refuses a Subscription that has not started.
func (sub Subscription) Seek(ctx context.Context, request api.SubscriptionSeek) (api.Sought, error) {
	start := api.Start{Kind: api.StartKind(strings.ToLower(string(request.Position))), Cursor: request.Cursor}
	if start.Kind == api.StartTimestamp {
		if request.Timestamp == nil {
			return api.Sought{}, api.Errorf(api.InvalidRequest, "the field timestamp_ns is missing").
				WithRemedy("give the ingest time to go to")
		}
		start.Time = *request.Timestamp
	}
	command := api.SeekSubscription{Name: sub.row.Name, Start: start, Feed: request.Feed}
	if err := command.Validate(); err != nil {
		return api.Sought{}, err
	}
	answer, err := sub.seek(ctx, request.RequestID, command, nil)
	if err != nil {
		return api.Sought{}, err
	}
	return api.Sought{
		RequestID:      request.RequestID,
		Cursor:         "seek-" + request.RequestID.String(),
		Positions:      positionsOf(answer.Subscription),
		OwnershipEpoch: answer.Term,
	}, nil
}

// SeekByCommand serves SEEK SUBSCRIPTION, which also starts a Subscription that has not.
func (sub Subscription) SeekByCommand(ctx context.Context, request uuid.UUID, command api.SeekSubscription) error {
	before, err := sub.inspect(ctx, false)
	if err != nil {
		return err
	}
	// The seek may move just one Feed of a Domain, and the others then start where they would have. A start
	// at a Cursor is not resolved, since the seek is the remedy for one that is invalid.
	begin := []storagerpc.Place{}
	if before.Subscription.Started == 0 && sub.row.CoversDomain() && sub.row.Start.Kind != api.StartCursor {
		begin, err = sub.begin(ctx)
		if err != nil {
			return err
		}
	}
	_, err = sub.seek(ctx, request, command, &begin)
	return err
}

func (sub Subscription) seek(
	ctx context.Context, request uuid.UUID, command api.SeekSubscription, begin *[]storagerpc.Place,
) (storagerpc.ProgressAnswer, error) {
	sources, err := sub.sources(ctx, command.Feed)
	if err != nil {
		return storagerpc.ProgressAnswer{}, err
	}
	places, err := feeds.Resolve(ctx, sub.service.Router, sources, command.Start)
	if err != nil {
		return storagerpc.ProgressAnswer{}, err
	}
	call := storagerpc.SubscriptionCall{Begin: begin, Places: places}
	return sub.run(ctx, storagerpc.OpSeek, request, digest(storagerpc.OpSeek, command), call)
}

// positionsOf gives, for each Feed, the Cursor through which every key is done.
func positionsOf(view *storagerpc.SubscriptionView) map[string]string {
	positions := map[string]string{}
	for feed, f := range view.Feeds {
		positions[feed.String()] = ""
		if done := slices.Min(f.Done[:]); done > 0 {
			positions[feed.String()] = string(order.EndOf(done).Cursor(feed))
		}
	}
	return positions
}
