package consume

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// Undelivered counts the records that a Subscription would lose with one of its Feeds. Unlike its lag, that includes
// quarantined records, those held behind them, and those that a Pipe has taken but not written.
//
// The count is never an estimate. It may stop short in a long backlog, but is zero only if there are none.
func (s Service) Undelivered(
	ctx context.Context, state catalog.State, sub catalog.Subscription, feed uuid.UUID,
) (uint64, error) {
	sources := state.SourcesOf(sub)
	i := slices.IndexFunc(sources, func(source catalog.Subscribed) bool { return source.ID == feed })
	if i < 0 {
		return 0, nil
	}
	subscription := s.Subscription(sub)
	answer, err := subscription.inspect(ctx, false)
	if err != nil {
		return 0, err
	}
	if err := subscription.assumeStarted(ctx, answer.Subscription); err != nil {
		return 0, err
	}
	horizon, err := s.Router.Horizon(ctx, feed)
	if err != nil {
		return 0, err
	}
	return s.countUnfinished(ctx, horizon, sources[i].Until, unfinishedIn(answer.Subscription, feed))
}

// unfinished is the records of one Feed that a Subscription has not finished with.
type unfinished struct {
	progress *frontier.Frontier
	taken    []storagerpc.RecordSpan
}

func unfinishedIn(view *storagerpc.SubscriptionView, feed uuid.UUID) unfinished {
	u := unfinished{progress: &feedView(view, feed).Frontier}
	for _, span := range view.Unwritten {
		if span.Feed == feed {
			u.taken = append(u.taken, span)
		}
	}
	return u
}

func (u unfinished) has(m frontier.RecordRef) bool {
	taken := slices.ContainsFunc(u.taken, func(span storagerpc.RecordSpan) bool { return span.Has(m) })
	return taken || u.progress.Wants(m) || u.progress.Withholds(m)
}

// start is a stamp at or before which it has no record.
func (u unfinished) start() order.Stamp {
	start := u.progress.Start(order.EveryWindow())
	for _, quarantined := range u.progress.Quarantine {
		start = min(start, quarantined.Stamp-1)
	}
	for _, span := range u.taken {
		start = min(start, span.After)
	}
	return start
}

// countUnfinished counts up to the stamp until, or to the Horizon if that is zero.
func (s Service) countUnfinished(
	ctx context.Context, h feeds.Horizon, until order.Stamp, u unfinished,
) (count uint64, err error) {
	start := max(u.start(), h.Expired)
	end := min(h.Through, cmp.Or(until, h.Through))
	if start >= end {
		return 0, nil
	}
	seen := 0
	for records, err := range s.Router.Read(ctx, h, feeds.Query{After: feeds.Past(start), Until: end, Outline: true}) {
		if err != nil {
			return 0, err
		}
		for i := range records.Len() {
			if u.has(outlined(records, i)) {
				count++
			}
		}
		seen += records.Len()
		if count > 0 && seen >= maxLagRecords {
			break
		}
	}
	return count, nil
}
