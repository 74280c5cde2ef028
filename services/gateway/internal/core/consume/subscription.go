package consume

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Subscription serves the calls on one Subscription.
type Subscription struct {
	service Service
	row     catalog.Subscription
}

// Subscription takes a row of the catalog.
func (s Service) Subscription(row catalog.Subscription) Subscription { return Subscription{s, row} }

// run makes one call on the Subscription's progress. With a digest, the request runs at most once.
func (sub Subscription) run(
	ctx context.Context, op storagerpc.Op, request uuid.UUID, digest uint64, args storagerpc.SubscriptionCall,
) (storagerpc.ProgressAnswer, error) {
	args.Budget = sub.row.Budget
	call := storagerpc.ProgressCall{Resource: sub.row.ID, Op: op, Request: request, Digest: digest, Subscription: &args}
	answer, err := sub.service.Router.Progress(ctx, call)
	if err != nil {
		return answer, api.AsError(err).WithContext("Subscription %s", sub.row.Name)
	}
	return answer, nil
}

func (sub Subscription) inspect(ctx context.Context, listMembers bool) (storagerpc.ProgressAnswer, error) {
	return sub.run(ctx, storagerpc.OpInspect, uuid.Nil, 0, storagerpc.SubscriptionCall{ListMembers: listMembers})
}

// sources gives the Subscription's Feeds as they are now, or just the one of that name.
func (sub Subscription) sources(ctx context.Context, name string) ([]catalog.Subscribed, error) {
	if name != "" {
		if _, err := sub.service.Catalog.Feed(ctx, name); err != nil {
			return nil, err
		}
	}
	state := sub.service.Catalog.State()
	row, _ := state.Subscriptions.Get(sub.row.ID)
	sources := state.SourcesOf(row)
	if name == "" {
		return sources, nil
	}
	if i := slices.IndexFunc(sources, func(s catalog.Subscribed) bool { return s.Name == name }); i >= 0 {
		return sources[i : i+1], nil
	}
	return nil, api.Errorf(api.Conflict, "Subscription %s does not deliver Feed %s", sub.row.Name, name).
		WithRemedy("name one that it does, or leave feed out")
}

// begin resolves the declared start. It does not apply to later Feeds, nor a Cursor to any but its own.
func (sub Subscription) begin(ctx context.Context) ([]storagerpc.Place, error) {
	state := sub.service.Catalog.State()
	row, _ := state.Subscriptions.Get(sub.row.ID)
	return feeds.Begin(ctx, sub.service.Router, state, row)
}

// assumeStarted gives a Subscription that nobody has joined the frontiers that a first join would fix.
func (sub Subscription) assumeStarted(ctx context.Context, view *storagerpc.SubscriptionView) error {
	if view.Started != 0 {
		return nil
	}
	begin, err := sub.begin(ctx)
	if err != nil {
		return err
	}
	view.Feeds = map[uuid.UUID]*storagerpc.FeedView{}
	for _, place := range begin {
		start := frontier.Frontier{Done: frontier.Through(place.Position)}
		view.Feeds[place.Feed] = &storagerpc.FeedView{Frontier: start}
	}
	return nil
}

// feedView gives the progress in one Feed. A Feed that has none wants every record.
func feedView(view *storagerpc.SubscriptionView, feed uuid.UUID) *storagerpc.FeedView {
	if known := view.Feeds[feed]; known != nil {
		return known
	}
	return &storagerpc.FeedView{}
}

// hasShareAfter reports whether records after a stamp can be the Subscription's. They are not once their Feed has
// left its Domain.
func hasShareAfter(source catalog.Subscribed, stamp order.Stamp) bool {
	return source.Until == 0 || stamp < source.Until
}
