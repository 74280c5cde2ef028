package consume

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admit"
)

const (
	defaultMemberLimit = 64
	// maxSearchTime is how long a fetch goes on looking for work past its wait.
	maxSearchTime = 5 * time.Second
)

// overdue ends a fetch whose records go on expiring, or whose progress goes on changing, long past its wait.
func overdue(until time.Time) error {
	if time.Since(until) < maxSearchTime+maxReadTime {
		return nil
	}
	return api.Errorf(api.Unavailable, "its records or its position kept changing while a page was being gathered").WithRemedy("send the same request again")
}

// MemberPage answers a member's fetch. It has a Page for each Feed.
type MemberPage struct {
	Pages []*Page
	Info  api.MemberPageInfo
}

// memberFetch is one fetch under way. It surveys the waiting records in outline, offers
// them to the Subscription, and then reads those of the windows that it was granted.
type memberFetch struct {
	Subscription
	request api.MemberFetch
	lease   *admit.Lease
	limit   int

	// These are as last seen, and progress at the time seenAt.
	progress storagerpc.ProgressAnswer
	seenAt   time.Time
	feeds    []catalog.Subscribed
	horizons map[uuid.UUID]feeds.Horizon
	changes  <-chan struct{}
	// missing is why some Feed has no Horizon.
	missing error

	// due is when the earliest delayed record may be delivered, or zero.
	due order.Stamp
	// gap is one that this fetch has met.
	gap *api.Gap
}

// Fetch gathers a lease's page, or waits for one.
func (b Subscription) Fetch(ctx context.Context, request api.MemberFetch, lease *admit.Lease) (MemberPage, error) {
	limit, wait, err := checkFetchBounds(request.Limit, defaultMemberLimit, api.MaxMemberRecords, request.WaitMillis)
	f := &memberFetch{Subscription: b, request: request, lease: lease, limit: limit}
	if err == nil {
		err = f.look(ctx, storagerpc.OpFetch)
	}
	for until := time.Now().Add(wait); err == nil; {
		var page MemberPage
		var again bool
		switch page, again, err = f.next(ctx); {
		case errors.Is(err, api.CursorExpired):
			err = cmp.Or(overdue(until), f.look(ctx, storagerpc.OpCheck))
		case err != nil || again && time.Since(until) < maxSearchTime:
		case page.Info.Cursor != nil || page.Info.Exhausted != nil || f.gap != nil || again:
			return page, nil
		case f.missing != nil:
			return page, f.missing
		default:
			var over bool
			if over, err = f.await(ctx, until); over {
				return page, nil
			}
		}
	}
	return MemberPage{}, err
}

// do runs a call under the lease, and keeps its answer.
func (f *memberFetch) do(ctx context.Context, op storagerpc.Op, amend func(*storagerpc.SubscriptionCall)) error {
	call := heldCall(f.request.Held)
	if amend != nil {
		amend(&call)
	}
	answer, err := f.run(ctx, op, f.request.RequestID, 0, call)
	if err == nil {
		f.progress, f.seenAt = answer, time.Now()
	}
	return err
}

func (f *memberFetch) look(ctx context.Context, op storagerpc.Op) (err error) {
	if f.row.CoversDomain() {
		f.changes = f.s.Catalog.Changed()
	}
	if f.feeds, err = f.sources(ctx, f.request.Feed); err == nil {
		err = f.do(ctx, op, nil)
	}
	if err == nil {
		f.horizons, f.missing = f.s.horizons(ctx, f.feeds)
	}
	return err
}

func (f *memberFetch) view(feed uuid.UUID) *storagerpc.FeedView {
	if view := f.progress.Subscription.Feeds[feed]; view != nil {
		return view
	}
	return &storagerpc.FeedView{}
}

// now and when translate between this gateway's clock and that of the progress.
func (f *memberFetch) now() order.Stamp { return f.progress.Now.Add(time.Since(f.seenAt)) }

func (f *memberFetch) when(at order.Stamp) time.Time {
	return f.seenAt.Add(time.Duration(at - f.progress.Now))
}

// grants are those of the lease that are in the Feeds asked for.
func (f *memberFetch) grants() []storagerpc.Grant {
	return slices.DeleteFunc(slices.Clone(f.progress.Subscription.Lease.Grants), func(g storagerpc.Grant) bool { return f.source(g.Feed) == nil })
}

func (f *memberFetch) source(feed uuid.UUID) *catalog.Subscribed {
	if i := slices.IndexFunc(f.feeds, func(s catalog.Subscribed) bool { return s.ID == feed }); i >= 0 {
		return &f.feeds[i]
	}
	return nil
}

// next makes one try for a page. If that is empty, again says that another try may do better.
func (f *memberFetch) next(ctx context.Context) (page MemberPage, again bool, err error) {
	if err := f.passExpired(ctx); err != nil {
		return page, false, err
	}
	unsurveyed := false
	if len(f.grants()) == 0 || f.limit > f.progress.Subscription.Lease.Limit {
		version := f.progress.Version
		offer, more, err := f.survey(ctx)
		if err == nil && len(offer.Backlogs) > 0 {
			err = f.do(ctx, storagerpc.OpOffer, func(call *storagerpc.SubscriptionCall) { call.Offer = &offer })
		}
		if err != nil {
			return page, false, err
		}
		unsurveyed = more
		again = more || f.progress.Version != version
	}
	if page, err = f.read(ctx); err != nil && !errors.Is(err, api.CursorExpired) {
		// Failing that, the page is merely counted as tried.
		_ = f.do(ctx, storagerpc.OpWaiveAttempt, nil)
	}
	if err == nil && page.Info.Cursor == nil && (unsurveyed || f.missing != nil) {
		// The page is empty only because the search was cut short, so the member has not caught up.
		page.Info.NextDelivery = new(api.Nanos(f.now()))
	}
	return page, again && page.Info.Cursor == nil && page.Info.Exhausted == nil, err
}

// open gives the windows of a Feed that the lease has, or could be granted.
func (f *memberFetch) open(feed uuid.UUID) order.WindowSet {
	open := order.EveryWindow().Without(f.progress.Subscription.Reserved).Without(f.view(feed).Busy)
	for _, g := range f.progress.Subscription.Lease.Grants {
		if g.Feed == feed {
			open = open.With(g.Windows)
		}
	}
	return open
}

// passExpired moves the windows that expiry has overtaken to the earliest record.
func (f *memberFetch) passExpired(ctx context.Context) error {
	var expired []storagerpc.Grant
	for _, source := range f.feeds {
		through := f.horizons[source.ID].Expired
		if through == 0 {
			continue
		}
		open := f.open(source.ID)
		if start := f.view(source.ID).Start(open); start < through && (source.Until == 0 || start < source.Until) {
			expired = append(expired, storagerpc.Grant{Feed: source.ID, Windows: open, Through: order.EndOf(through)})
			f.gap = &api.Gap{FeedID: source.ID, After: api.Nanos(start), Through: api.Nanos(through)}
		}
	}
	if len(expired) == 0 {
		return nil
	}
	return f.do(ctx, storagerpc.OpSkipExpired, func(call *storagerpc.SubscriptionCall) { call.Acked = expired })
}

// await sleeps until there may be work, and reports whether the poll is over instead.
func (f *memberFetch) await(ctx context.Context, until time.Time) (over bool, err error) {
	view := f.progress.Subscription
	wake := view.Lease.Expires
	for _, at := range []order.Stamp{view.Wake, f.due} {
		if at != 0 {
			wake = min(wake, at)
		}
	}
	why, err := f.s.sleep(ctx, vigil{resource: f.row.ID, version: f.progress.Version, horizons: f.horizons, until: until, wake: f.when(wake), catalog: f.changes})
	if err == nil && why == lookAgain {
		// A lease that has simply run out was live when it was asked under.
		if err = f.look(ctx, storagerpc.OpCheck); errors.Is(err, api.StaleLease) && f.now().Add(time.Second) > view.Lease.Expires {
			return true, nil
		}
	}
	return err == nil && why == timeUp, err
}

// read gathers the records of the lease's grants.
func (f *memberFetch) read(ctx context.Context) (page MemberPage, err error) {
	page.Info = f.info()
	room := f.limit
	for _, g := range f.grants() {
		part, all, err := f.readGrant(ctx, g, room)
		if err != nil && len(page.Pages) == 0 {
			return page, err
		}
		if part.count > 0 {
			g.Through, room = part.end(), room-part.count
			page.add(part, g)
			f.s.served(part)
		}
		if !all || room == 0 || part.bytes >= namedPageBytes {
			break
		}
	}
	if len(page.Pages) == 0 {
		page.Info.Positions[f.row.Parent.String()], page.Info.Attempt = tokenOf(storagerpc.Grant{Feed: f.row.Parent}), 0
		page.Info.Gap = cmp.Or(f.gap, page.Info.Gap)
		// No ack follows an empty page, so the other gaps would never have their turn.
		page.Info.Gaps = f.progress.Subscription.UnreportedGaps
	}
	return page, nil
}

func (page *MemberPage) add(part *Page, g storagerpc.Grant) {
	if len(page.Pages) == 0 && page.Info.KeyWindow != nil {
		page.Info.DeliveryEvidence = evidenceOf(g.Number)
	}
	page.Pages, page.Info.Sources = append(page.Pages, part), append(page.Info.Sources, part.Source)
	page.Info.Cursor, page.Info.Positions[g.Feed.String()] = new(part.Next()), tokenOf(g)
}

func (f *memberFetch) readGrant(ctx context.Context, g storagerpc.Grant, limit int) (part *Page, all bool, err error) {
	part = newPage(f.source(g.Feed).Feed, limit, f.lease)
	h, known := f.horizons[g.Feed]
	if !known || h.Through < g.Through.Stamp {
		if h, err = f.s.Router.Horizon(ctx, g.Feed); err != nil {
			return part, false, err
		}
	}
	view := f.view(g.Feed)
	after := anchored(feeds.Past(view.Start(g.Windows)))
	query := feeds.Query{After: after, Until: g.Through.Stamp, Windows: g.Windows}
	ctx, cancel := context.WithTimeout(ctx, maxReadTime)
	defer cancel()
	all, err = f.s.collect(ctx, h, query, part, func(records batch.Stamped, i int) verdict {
		if p := records.Position(i); p.After(g.Through) || !view.Wants(frontier.RecordRef{Position: p, Key: records.KeyHash(i)}) {
			return pass
		}
		return take
	})
	return part, all, err
}

// nextDelivery is when the earliest record that is delayed, or resting after a failure, may be delivered. It is
// zero if there is none.
func (f *memberFetch) nextDelivery() order.Stamp {
	next := f.due
	for _, source := range f.feeds {
		if ends := f.view(source.ID).RestEnds; ends != 0 && (next == 0 || ends < next) {
			next = ends
		}
	}
	return next
}

func (f *memberFetch) info() api.MemberPageInfo {
	lease := f.progress.Subscription.Lease
	info := api.MemberPageInfo{
		RequestID: f.request.RequestID, Positions: map[string]string{}, OwnershipEpoch: f.progress.Term,
		DeliveryAttempt: lease.Epoch, Attempt: lease.Attempt, KeyWindow: leaseView(*lease, f.progress).KeyWindow,
	}
	if untold := f.progress.Subscription.UnreportedGaps; len(untold) > 0 {
		info.Gap = &untold[0]
	}
	if next := f.nextDelivery(); next != 0 {
		info.NextDelivery = new(api.Nanos(next))
	}
	if lease.ExhaustedBy == f.request.RequestID {
		for _, aside := range lease.Exhausted {
			info.Exhausted = append(info.Exhausted, f.asideView(aside))
		}
	}
	return info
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
