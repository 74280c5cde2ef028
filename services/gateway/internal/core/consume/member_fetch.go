package consume

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const defaultMemberLimit = 64

// memberFetch is one fetch under way. It reads the waiting records in outline, offers
// them to the Subscription, and then reads those of the windows that it was granted.
type memberFetch struct {
	Subscription
	request api.MemberFetch
	lease   *memory.Lease
	limit   int

	// These are as last seen, and progress at the time seenAt.
	progress       storagerpc.ProgressAnswer
	seenAt         time.Time
	feeds          []catalog.Subscribed
	horizons       map[uuid.UUID]feeds.Horizon
	catalogChanged <-chan struct{}
	// horizonErr is why some Feed has no Horizon. The others are still served.
	horizonErr error

	// delayEnds is when the earliest delayed record may be delivered, or zero.
	delayEnds order.Stamp
	// gap is one that this fetch has met.
	gap *api.Gap
}

// Fetch gathers a lease's page, or waits for one.
func (sub Subscription) Fetch(ctx context.Context, request api.MemberFetch, lease *memory.Lease) (MemberPage, error) {
	limit, wait, err := checkFetchBounds(request.Limit, defaultMemberLimit, api.MaxMemberRecords, request.WaitMillis)
	if err != nil {
		return MemberPage{}, err
	}
	wait, err = sub.service.admitRead(ctx, sub.row.Parent, wait)
	if err != nil {
		return MemberPage{}, err
	}
	f := &memberFetch{Subscription: sub, request: request, lease: lease, limit: limit}
	if err := f.refresh(ctx, storagerpc.OpFetch); err != nil {
		return MemberPage{}, err
	}
	return f.awaitPage(ctx, time.Now().Add(wait))
}

func (f *memberFetch) awaitPage(ctx context.Context, deadline time.Time) (MemberPage, error) {
	for {
		page, mayHaveMore, err := f.tryPage(ctx)
		if errors.Is(err, api.CursorExpired) {
			// Records expired under the read. The next try sees that, and skips them.
			if err := cmp.Or(checkOverdue(deadline), f.refresh(ctx, storagerpc.OpCheck)); err != nil {
				return MemberPage{}, err
			}
			continue
		}
		switch {
		case err != nil:
			return MemberPage{}, err
		case len(page.Pages) > 0 || page.Info.Exhausted != nil:
			return page, nil
		case mayHaveMore && time.Since(deadline) < maxSearchTime:
			continue
		case mayHaveMore || f.gap != nil:
			return page, nil
		case f.horizonErr != nil:
			return page, f.horizonErr
		}
		if over, err := f.awaitWork(ctx, deadline); over || err != nil {
			return page, err
		}
	}
}

// do runs a call under the lease, and keeps its answer.
func (f *memberFetch) do(ctx context.Context, op storagerpc.Op, call storagerpc.SubscriptionCall) error {
	call.Holder = storagerpc.Holder{Member: f.request.MemberID, Epoch: f.request.MemberEpoch}
	call.Work = f.request.WorkID
	call.LeaseEpoch = f.request.LeaseEpoch
	answer, err := f.run(ctx, op, f.request.RequestID, 0, call)
	if err == nil {
		f.progress = answer
		f.seenAt = time.Now()
	}
	return err
}

// refresh finds afresh where the Subscription and its Feeds stand.
func (f *memberFetch) refresh(ctx context.Context, op storagerpc.Op) (err error) {
	// The channel is taken before the Feeds are listed, so one that is created in between ends the wait.
	if f.row.CoversDomain() {
		f.catalogChanged = f.service.Catalog.Changed()
	}
	f.feeds, err = f.sources(ctx, f.request.Feed)
	if err != nil {
		return err
	}
	if err := f.do(ctx, op, storagerpc.SubscriptionCall{}); err != nil {
		return err
	}
	f.horizons, f.horizonErr = f.service.horizons(ctx, f.feeds)
	return nil
}

func (f *memberFetch) view(feed uuid.UUID) *storagerpc.FeedView {
	return feedView(f.progress.Subscription, feed)
}

// now is the time on the clock of the progress.
func (f *memberFetch) now() order.Stamp { return f.progress.Now.Add(time.Since(f.seenAt)) }

// localTime translates from the clock of the progress to this gateway's.
func (f *memberFetch) localTime(at order.Stamp) time.Time {
	return f.seenAt.Add(time.Duration(at - f.progress.Now))
}

// grants are those of the lease that are in the Feeds asked for.
func (f *memberFetch) grants() []storagerpc.Grant {
	notAskedFor := func(g storagerpc.Grant) bool { return f.source(g.Feed) == nil }
	return slices.DeleteFunc(slices.Clone(f.progress.Subscription.Lease.Grants), notAskedFor)
}

func (f *memberFetch) source(feed uuid.UUID) *catalog.Subscribed {
	if i := slices.IndexFunc(f.feeds, func(s catalog.Subscribed) bool { return s.ID == feed }); i >= 0 {
		return &f.feeds[i]
	}
	return nil
}

// tryPage makes one try for a page. If that is empty, mayHaveMore says that another try may do better.
func (f *memberFetch) tryPage(ctx context.Context) (page MemberPage, mayHaveMore bool, err error) {
	if err := f.skipExpired(ctx); err != nil {
		return page, false, err
	}
	version := f.progress.Version
	cutShort := false
	if len(f.grants()) == 0 || f.limit > f.progress.Subscription.Lease.Limit {
		cutShort, err = f.offerWaiting(ctx)
		if err != nil {
			return page, false, err
		}
	}
	mayHaveMore = cutShort || f.progress.Version != version
	page, err = f.readPage(ctx)
	if err != nil && !errors.Is(err, api.CursorExpired) {
		// Failing that, the page is merely counted as tried.
		_ = f.do(ctx, storagerpc.OpWaiveAttempt, storagerpc.SubscriptionCall{})
	}
	if len(page.Pages) == 0 && (cutShort || f.horizonErr != nil) {
		// Some records have not been looked at, so the member must not take itself for caught up.
		page.Info.NextDelivery = new(api.Nanos(f.now()))
	}
	return page, mayHaveMore, err
}

// openWindows gives the windows of a Feed that the lease has, or could be granted.
func (f *memberFetch) openWindows(feed uuid.UUID) order.WindowSet {
	open := order.EveryWindow().Without(f.progress.Subscription.Reserved).Without(f.view(feed).Busy)
	for _, g := range f.progress.Subscription.Lease.Grants {
		if g.Feed == feed {
			open = open.With(g.Windows)
		}
	}
	return open
}

// skipExpired moves the windows whose waiting records have expired to the earliest record that is kept.
func (f *memberFetch) skipExpired(ctx context.Context) error {
	var expired []storagerpc.Grant
	for _, source := range f.feeds {
		through := f.horizons[source.ID].Expired
		if through == 0 {
			continue
		}
		open := f.openWindows(source.ID)
		if start := f.view(source.ID).Start(open); start < through && hasShareAfter(source, start) {
			expired = append(expired, storagerpc.Grant{Feed: source.ID, Windows: open, Through: order.EndOf(through)})
			f.gap = &api.Gap{FeedID: source.ID, After: api.Nanos(start), Through: api.Nanos(through)}
		}
	}
	if len(expired) == 0 {
		return nil
	}
	return f.do(ctx, storagerpc.OpSkipExpired, storagerpc.SubscriptionCall{Acked: expired})
}

// awaitWork sleeps until there may be work, and reports whether the poll is over instead.
func (f *memberFetch) awaitWork(ctx context.Context, deadline time.Time) (over bool, err error) {
	leaseEnds := f.progress.Subscription.Lease.Expires
	recheckAt := earliest(leaseEnds, earliest(f.progress.Subscription.Wake, f.delayEnds))
	reason, err := f.service.wait(ctx, longPoll{
		resource: f.row.ID, version: f.progress.Version, horizons: f.horizons,
		deadline: deadline, recheckAt: f.localTime(recheckAt), catalogChanged: f.catalogChanged,
	})
	if err != nil || reason != stateChanged {
		return reason == timeUp, err
	}
	err = f.refresh(ctx, storagerpc.OpCheck)
	// A lease that has simply run out was live when it was asked under, so the fetch gets its empty page.
	ranOut := errors.Is(err, api.StaleLease) && f.now().Add(time.Second) > leaseEnds
	if ranOut {
		return true, nil
	}
	return false, err
}
