package consume

import (
	"cmp"
	"context"
	"slices"

	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// One Offer lists at most maxOffered records of maxOfferedFeeds Feeds, and comes from
// looking at maxScanned records of each.
const (
	maxOffered      = 8192
	maxOfferedFeeds = 64
	maxScanned      = 65536
)

// offerWaiting offers the Subscription the records that wait, and reports whether a limit left some out.
func (f *memberFetch) offerWaiting(ctx context.Context) (cutShort bool, err error) {
	offer, cutShort, err := f.buildOffer(ctx)
	if err != nil || len(offer.Backlogs) == 0 {
		return cutShort, err
	}
	return cutShort, f.do(ctx, storagerpc.OpOffer, storagerpc.SubscriptionCall{Offer: &offer})
}

// buildOffer finds the waiting records of open windows, in the Feeds that have waited longest.
func (f *memberFetch) buildOffer(ctx context.Context) (offer storagerpc.Offer, cutShort bool, err error) {
	view := f.progress.Subscription
	offer = storagerpc.Offer{Rewinds: view.Rewinds, Limit: f.limit}
	f.delayEnds = 0
	// Each sharer's part of this many records comes to about a page.
	room := min(f.limit*view.Sharers, maxOffered)
	for _, backlog := range f.emptyBacklogs() {
		if room <= 0 || len(offer.Backlogs) == maxOfferedFeeds {
			return offer, true, nil
		}
		start := backlog.Through
		cut, err := f.fillBacklog(ctx, &backlog, room)
		if err != nil {
			return offer, false, err
		}
		cutShort = cutShort || cut
		room -= len(backlog.Waiting)
		if backlog.Through > start || len(backlog.Waiting) > 0 {
			offer.Backlogs = append(offer.Backlogs, backlog)
		}
	}
	return offer, cutShort, nil
}

// emptyBacklogs has one for each Feed that may have waiting records, the furthest behind first. Each reaches only
// to where the open windows start.
func (f *memberFetch) emptyBacklogs() (backlogs []storagerpc.Backlog) {
	for _, source := range f.feeds {
		open := f.openWindows(source.ID)
		start := f.view(source.ID).Start(open)
		if h, ok := f.horizons[source.ID]; ok && start < h.Through && hasShareAfter(source, start) {
			backlogs = append(backlogs, storagerpc.Backlog{Feed: source.ID, Windows: open, Through: start})
		}
	}
	slices.SortStableFunc(backlogs, func(a, b storagerpc.Backlog) int { return cmp.Compare(a.Through, b.Through) })
	return backlogs
}

// fillBacklog reads in outline from a Backlog's Through on, and reports whether a limit cut it short.
func (f *memberFetch) fillBacklog(
	ctx context.Context, backlog *storagerpc.Backlog, room int,
) (cutShort bool, err error) {
	h := f.horizons[backlog.Feed]
	view := f.view(backlog.Feed)
	end := min(h.Through, cmp.Or(f.source(backlog.Feed).Until, h.Through))
	dueThrough := f.now().Add(-f.row.Delay)
	// Twice the room allows for what others hold, without a read that runs far past its use.
	query := feeds.Query{After: anchored(feeds.Past(backlog.Through)), Until: end, Outline: true, Limit: 2 * room}
	scanned := 0
	for {
		left := query.Limit
		for records, err := range f.service.Router.Read(ctx, h, query) {
			if err != nil {
				return false, err
			}
			for i := range min(records.Len(), left) {
				record := outlined(records, i)
				// Another range may have a record with this very stamp, so only those before it are all listed.
				backlog.Through = record.Stamp - 1
				if backlog.Windows.Has(record.Window) && view.Wants(record) {
					if f.row.Delay > 0 && record.Stamp > dueThrough {
						f.delayEnds = earliest(f.delayEnds, record.Stamp.Add(f.row.Delay))
						return false, nil
					}
					backlog.Waiting = append(backlog.Waiting, record)
				}
				query.After = record.Position
				left--
				scanned++
				if len(backlog.Waiting) == room || scanned == maxScanned {
					return true, nil
				}
			}
			if left == 0 {
				break
			}
		}
		if left > 0 {
			backlog.Through = end
			return false, nil
		}
		query.Limit = min(4*query.Limit, maxScanned)
	}
}
