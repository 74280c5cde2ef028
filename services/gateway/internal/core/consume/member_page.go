package consume

import (
	"cmp"
	"context"
	"iter"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// MemberPage answers a member's fetch. It has a Page for each Feed.
type MemberPage struct {
	Pages []*Page
	Info  api.MemberPageInfo
}

// Len is the number of records.
func (page *MemberPage) Len() (n int) {
	for _, part := range page.Pages {
		n += part.count
	}
	return n
}

// Records yields the page's records in order.
func (page *MemberPage) Records() iter.Seq[api.Record] {
	return func(yield func(api.Record) bool) {
		for _, part := range page.Pages {
			for record := range part.Records() {
				if !yield(record) {
					return
				}
			}
		}
	}
}

// add appends the records of one grant, and the token that acknowledges them.
func (page *MemberPage) add(part *Page, g storagerpc.Grant) {
	if len(page.Pages) == 0 && page.Info.KeyWindow != nil {
		page.Info.DeliveryEvidence = evidenceOf(g.Number)
	}
	// A limit may have cut the grant's records short, and the ack must not pass the rest.
	g.Through = part.end()
	page.Pages = append(page.Pages, part)
	page.Info.Sources = append(page.Info.Sources, part.Source)
	page.Info.Cursor = new(part.Next())
	page.Info.Positions[g.Feed.String()] = tokenOf(g)
}

// readPage gathers the records of the lease's grants.
func (f *memberFetch) readPage(ctx context.Context) (MemberPage, error) {
	page := MemberPage{Info: f.info()}
	room := f.limit
	for _, g := range f.grants() {
		part, sawAll, err := f.readGrant(ctx, g, room)
		if err != nil && len(page.Pages) == 0 {
			return page, err
		}
		if part.count > 0 {
			room -= part.count
			page.add(part, g)
			f.service.countDemand(part)
		}
		if !sawAll || room == 0 || part.bytes >= maxConsumerPageBytes {
			break
		}
	}
	if len(page.Pages) == 0 {
		page.Info.Positions[f.row.Parent.String()] = tokenOf(storagerpc.Grant{Feed: f.row.Parent})
		page.Info.Attempt = 0
		page.Info.Gap = cmp.Or(f.gap, page.Info.Gap)
		// No ack follows an empty page, so the other gaps would never have their turn.
		page.Info.Gaps = f.progress.Subscription.UnreportedGaps
	}
	return page, nil
}

func (f *memberFetch) readGrant(
	ctx context.Context, g storagerpc.Grant, limit int,
) (part *Page, sawAll bool, err error) {
	part = newPage(f.source(g.Feed).Feed, limit, f.lease)
	h, known := f.horizons[g.Feed]
	if !known || h.Through < g.Through.Stamp {
		h, err = f.service.Router.Horizon(ctx, g.Feed)
		if err != nil {
			return part, false, err
		}
	}
	view := f.view(g.Feed)
	query := feeds.Query{After: anchored(feeds.Past(view.Start(g.Windows))), Until: g.Through.Stamp, Windows: g.Windows}
	ctx, cancel := context.WithTimeout(ctx, maxReadTime)
	defer cancel()
	sawAll, err = f.service.collect(ctx, h, query, part, func(records batch.Stamped, i int) decision {
		p := records.Position(i)
		if p.After(g.Through) || !view.Wants(frontier.RecordRef{Position: p, Key: records.KeyHash(i)}) {
			return skip
		}
		return take
	})
	return part, sawAll, err
}

func (f *memberFetch) info() api.MemberPageInfo {
	lease := f.progress.Subscription.Lease
	info := api.MemberPageInfo{
		RequestID: f.request.RequestID, Positions: map[string]string{}, OwnershipEpoch: f.progress.Term,
		DeliveryAttempt: lease.Epoch, Attempt: lease.Attempt, KeyWindow: leaseView(*lease, f.progress).KeyWindow,
	}
	if gaps := f.progress.Subscription.UnreportedGaps; len(gaps) > 0 {
		info.Gap = &gaps[0]
	}
	if next := f.nextDelivery(); next != 0 {
		info.NextDelivery = new(api.Nanos(next))
	}
	if lease.ExhaustedBy == f.request.RequestID {
		for _, record := range lease.Exhausted {
			info.Exhausted = append(info.Exhausted, f.setAsideView(record))
		}
	}
	return info
}

// nextDelivery is when the earliest record that is delayed, or resting after a failure, may be delivered. It is
// zero if there is none.
func (f *memberFetch) nextDelivery() order.Stamp {
	next := f.delayEnds
	for _, source := range f.feeds {
		next = earliest(next, f.view(source.ID).RestEnds)
	}
	return next
}

// earliest takes zero for never.
func earliest(a, b order.Stamp) order.Stamp {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
