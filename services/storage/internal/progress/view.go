package progress

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// view copies out as much as the call has use for.
func (s *subscription) view(call storagerpc.ProgressCall, now order.Stamp) *storagerpc.SubscriptionView {
	v := &storagerpc.SubscriptionView{Started: s.Started, Rewinds: s.Era}
	lease := s.Leases[call.Subscription.Work]
	if lease != nil {
		v.Lease = new(copyOf(lease))
	}
	if call.Subscription.ListMembers {
		v.Members = map[uuid.UUID]uint64{}
		for id, m := range s.Members {
			v.Members[id] = m.Epoch
		}
		for _, l := range s.Leases {
			v.Leases = append(v.Leases, copyOf(l))
		}
	}
	switch call.Op {
	case storagerpc.OpFetch, storagerpc.OpCheck, storagerpc.OpOffer, storagerpc.OpSkipExpired:
		v.Reserved, v.Sharers, v.Wake = s.barred(lease, now), s.sharers(now), s.wake(now)
		v.UnreportedGaps = s.untold()
		v.Feeds = s.feedViews(func(feed uuid.UUID, f *storagerpc.FeedView) {
			f.Busy = s.busy(feed, lease, now)
			f.RestEnds = s.peek(feed).restEnds(now)
			f.Quarantine = slices.DeleteFunc(f.Quarantine, func(a frontier.QuarantinedRecord) bool { return !a.Holds && a.Phase != frontier.Replaying })
		})
	case storagerpc.OpAttach, storagerpc.OpTake:
		s.viewForTaker(v, call.Subscription.Taker.Pipe, now)
	case storagerpc.OpInspect, storagerpc.OpSeek, storagerpc.OpReleaseQuarantine:
		v.Feeds = s.feedViews(func(uuid.UUID, *storagerpc.FeedView) {})
		v.Newest, v.Skipped, v.Gap, v.Failing = s.Newest, slices.Clone(s.Skipped), s.Gap, s.failing()
		for _, t := range s.Pipes {
			v.Unwritten = append(v.Unwritten, t.unwritten()...)
		}
		leases := s.leasesByMember(now)
		for id, m := range s.Members {
			if leases[id] > 0 || now < m.Seen.Add(activeFor) {
				v.Active++
			}
		}
	}
	return v
}

func copyOf(lease *storagerpc.Lease) storagerpc.Lease {
	copied := *lease
	copied.Grants = slices.Clone(lease.Grants)
	return copied
}

func (s *subscription) feedViews(finish func(uuid.UUID, *storagerpc.FeedView)) map[uuid.UUID]*storagerpc.FeedView {
	views := make(map[uuid.UUID]*storagerpc.FeedView, len(s.Feeds))
	for feed, f := range s.Feeds {
		views[feed] = &storagerpc.FeedView{Frontier: f.Clone()}
		finish(feed, views[feed])
	}
	return views
}

// wake is when time alone will next free a window, or zero.
func (s *subscription) wake(now order.Stamp) (wake order.Stamp) {
	consider := func(at order.Stamp) {
		if at > now && (wake == 0 || at < wake) {
			wake = at
		}
	}
	for lease := range s.live(now) {
		if len(lease.Grants) > 0 || lease.Pin != nil {
			consider(lease.Expires)
		}
	}
	for _, f := range s.Feeds {
		for _, t := range f.Failures {
			consider(t.RestsUntil)
		}
	}
	return wake
}
