package consume

import (
	"cmp"
	"context"
	"slices"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// One Offer lists at most maxOffered records of maxOfferedFeeds Feeds, and comes from
// looking at maxSurveyed records of each.
const (
	maxOffered      = 8192
	maxOfferedFeeds = 64
	maxSurveyed     = 65536
)

// survey finds the waiting records of open windows, in the Feeds that have waited
// longest. It reports whether it stopped before the end of them.
func (f *memberFetch) survey(ctx context.Context) (offer storagerpc.Offer, more bool, err error) {
	type behind struct {
		source catalog.Subscribed
		open   order.WindowSet
		start  order.Stamp
	}
	var feeds []behind
	for _, source := range f.feeds {
		open := f.open(source.ID)
		start := f.view(source.ID).Start(open)
		if h, ok := f.horizons[source.ID]; ok && start < h.Through && (source.Until == 0 || start < source.Until) {
			feeds = append(feeds, behind{source, open, start})
		}
	}
	slices.SortStableFunc(feeds, func(a, b behind) int { return cmp.Compare(a.start, b.start) })

	view := f.progress.Subscription
	offer, f.due = storagerpc.Offer{Rewinds: view.Rewinds, Limit: f.limit}, 0
	// Each sharer's part of this many records comes to about a page.
	room := min(f.limit*view.Sharers, maxOffered)
	for _, feed := range feeds {
		if room <= 0 || len(offer.Backlogs) == maxOfferedFeeds {
			return offer, true, nil
		}
		backlog := storagerpc.Backlog{Feed: feed.source.ID, Windows: feed.open, Through: feed.start}
		cut, err := f.outline(ctx, feed.source, &backlog, room)
		if err != nil {
			return offer, false, err
		}
		if more, room = more || cut, room-len(backlog.Waiting); backlog.Through > feed.start || len(backlog.Waiting) > 0 {
			offer.Backlogs = append(offer.Backlogs, backlog)
		}
	}
	return offer, more, nil
}

// outline fills in a Backlog from its Through on, and reports whether a limit cut it short.
func (f *memberFetch) outline(ctx context.Context, source catalog.Subscribed, backlog *storagerpc.Backlog, room int) (cut bool, err error) {
	h, view := f.horizons[source.ID], f.view(source.ID)
	end, ripe := min(h.Through, cmp.Or(source.Until, h.Through)), f.now().Add(-f.row.Delay)
	// Twice the room allows for what others hold, without a read that runs far past its use.
	query := feeds.Query{After: anchored(feeds.Past(backlog.Through)), Until: end, Outline: true, Limit: 2 * room}
	for seen := 0; ; query.Limit = min(4*query.Limit, maxSurveyed) {
		left := query.Limit
		for records, err := range f.s.Router.Read(ctx, h, query) {
			if err != nil {
				return false, err
			}
			for i := 0; i < records.Len() && left > 0; i++ {
				m := frontier.RecordRef{Position: records.Position(i), Key: records.OutlinedHash(i)}
				waits := backlog.Windows.Has(m.Window) && view.Wants(m)
				if waits && f.row.Delay > 0 && m.Stamp > ripe {
					f.due = min(m.Stamp.Add(f.row.Delay), cmp.Or(f.due, m.Stamp.Add(f.row.Delay)))
					backlog.Through = m.Stamp - 1
					return false, nil
				}
				if waits {
					backlog.Waiting = append(backlog.Waiting, m)
				}
				// Another range may have a record with this very stamp.
				backlog.Through, query.After, left, seen = m.Stamp-1, m.Position, left-1, seen+1
				if len(backlog.Waiting) == room || seen == maxSurveyed {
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
	}
}
