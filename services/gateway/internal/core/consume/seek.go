package consume

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// sources gives the Subscription's Feeds as they are now, or just the one of that name.
func (b Subscription) sources(ctx context.Context, name string) ([]catalog.Subscribed, error) {
	if name != "" {
		if _, err := b.s.Catalog.Feed(ctx, name); err != nil {
			return nil, err
		}
	}
	state := b.s.Catalog.State()
	row, _ := state.Subscriptions.Get(b.row.ID)
	sources := state.SourcesOf(row)
	if name == "" {
		return sources, nil
	}
	if i := slices.IndexFunc(sources, func(s catalog.Subscribed) bool { return s.Name == name }); i >= 0 {
		return sources[i : i+1], nil
	}
	return nil, api.Errorf(api.Conflict, "Subscription %s does not deliver Feed %s", b.row.Name, name).WithRemedy("name one that it does, or leave feed out")
}

// horizons gives those that can be had, and a failure if any cannot.
func (s Service) horizons(ctx context.Context, sources []catalog.Subscribed) (map[uuid.UUID]feeds.Horizon, error) {
	found, failures := make([]feeds.Horizon, len(sources)), make([]error, len(sources))
	inParallel(len(sources), func(i int) { found[i], failures[i] = s.Router.Horizon(ctx, sources[i].ID) })
	horizons := make(map[uuid.UUID]feeds.Horizon, len(sources))
	for i, source := range sources {
		if failures[i] == nil {
			horizons[source.ID] = found[i]
		}
	}
	return horizons, cmp.Or(failures...)
}

// begin resolves the declared start. It does not apply to later Feeds, nor a Cursor to any but its own.
func (b Subscription) begin(ctx context.Context) ([]storagerpc.Place, error) {
	state := b.s.Catalog.State()
	row, _ := state.Subscriptions.Get(b.row.ID)
	return feeds.Begin(ctx, b.s.Router, state, row)
}

// Seek serves the protocol's route, which refuses a Subscription that has not started.
func (b Subscription) Seek(ctx context.Context, request api.SubscriptionSeek) (api.Sought, error) {
	start := api.Start{Kind: api.StartKind(strings.ToLower(string(request.Position))), Cursor: request.Cursor}
	switch {
	case start.Kind != api.StartTimestamp:
	case request.Timestamp == nil:
		return api.Sought{}, api.Errorf(api.InvalidRequest, "the field timestamp_ns is missing").WithRemedy("give the ingest time to go to")
	default:
		start.Time = *request.Timestamp
	}
	command := api.SeekSubscription{Name: b.row.Name, Start: start, Feed: request.Feed}
	if err := command.Validate(); err != nil {
		return api.Sought{}, err
	}
	answer, err := b.seek(ctx, request.RequestID, command, nil)
	if err != nil {
		return api.Sought{}, err
	}
	return api.Sought{RequestID: request.RequestID, Cursor: "seek-" + request.RequestID.String(), Positions: positionsOf(answer.Subscription), OwnershipEpoch: answer.Term}, nil
}

// SeekByCommand serves SEEK SUBSCRIPTION, which also starts a Subscription that has not.
func (b Subscription) SeekByCommand(ctx context.Context, request uuid.UUID, command api.SeekSubscription) error {
	before, err := b.inspect(ctx, false)
	if err != nil {
		return err
	}
	begin := []storagerpc.Place{}
	if before.Subscription.Started == 0 && b.row.CoversDomain() && b.row.Start.Kind != api.StartCursor {
		if begin, err = b.begin(ctx); err != nil {
			return err
		}
	}
	_, err = b.seek(ctx, request, command, &begin)
	return err
}

func (b Subscription) seek(ctx context.Context, request uuid.UUID, command api.SeekSubscription, begin *[]storagerpc.Place) (storagerpc.ProgressAnswer, error) {
	call := storagerpc.SubscriptionCall{Begin: begin}
	sources, err := b.sources(ctx, command.Feed)
	if err == nil {
		call.Places, err = feeds.Resolve(ctx, b.s.Router, sources, command.Start)
	}
	if err != nil {
		return storagerpc.ProgressAnswer{}, err
	}
	return b.run(ctx, storagerpc.OpSeek, request, digest(storagerpc.OpSeek, command), call)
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
