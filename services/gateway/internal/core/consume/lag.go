package consume

import (
	"context"
	"slices"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxLagRecords are looked at between a Subscription's slowest window and its
// fastest. The share of the rest that is waiting is estimated from them.
const maxLagRecords = 100_000

// lag also gives a gap that no member has met yet.
func (sub Subscription) lag(
	ctx context.Context, view *storagerpc.SubscriptionView,
) (lag api.ProgressLag, gap *api.Gap, err error) {
	sources, _ := sub.sources(ctx, "") // only a name can be refused
	horizons, err := sub.service.horizons(ctx, sources)
	if err != nil {
		return lag, nil, err
	}
	behind := make([]uint64, len(sources))
	err = inParallel(len(sources), func(i int) (err error) {
		feed := sources[i].ID
		behind[i], err = sub.service.feedLag(ctx, sources[i], horizons[feed], &feedView(view, feed).Frontier)
		return err
	})
	lag.Ranges = map[string]api.FeedLag{}
	for i, source := range sources {
		lag.RecordsBehind += behind[i]
		lag.Ranges[source.ID.String()] = api.FeedLag{Behind: behind[i]}
		start := feedView(view, source.ID).Start(order.EveryWindow())
		if expired := horizons[source.ID].Expired; start < expired && source.Until == 0 {
			gap = &api.Gap{FeedID: source.ID, After: api.Nanos(start), Through: api.Nanos(expired)}
		}
	}
	return lag, gap, err
}

// feedLag counts a Feed's waiting records: all beyond its fastest window, and before that those that are wanted.
func (s Service) feedLag(
	ctx context.Context, source catalog.Subscribed, h feeds.Horizon, f *frontier.Frontier,
) (uint64, error) {
	slowest := max(f.Start(order.EveryWindow()), h.Expired)
	fastest := slices.Max(f.Done[:])
	beyond, err := s.Router.Count(ctx, h, feeds.Past(fastest))
	if err != nil {
		return 0, err
	}
	lag := beyond
	if source.Until != 0 {
		afterLeaving, err := s.Router.Count(ctx, h, feeds.Past(max(fastest, source.Until)))
		if err != nil {
			return 0, err
		}
		lag -= afterLeaving
	}
	if slowest >= fastest {
		return lag, nil
	}
	var wanted, seen uint64
	between := feeds.Query{After: feeds.Past(slowest), Until: fastest, Outline: true, Limit: maxLagRecords}
	for records, err := range s.Router.Read(ctx, h, between) {
		if err != nil {
			return 0, err
		}
		for i := range records.Len() {
			seen++
			if f.Wants(outlined(records, i)) {
				wanted++
			}
		}
		if seen >= maxLagRecords {
			rest, err := s.Router.Count(ctx, h, records.End())
			unseen := rest - beyond
			return lag + wanted + unseen*wanted/seen, err
		}
	}
	return lag + wanted, nil
}
