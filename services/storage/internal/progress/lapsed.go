package progress

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// A lease runs out so that a dead member's records can go to another. Until they have, the ack of
// a member that was only slow harms nobody. Refusing it would have a handler that always takes
// longer than its lease work on one page for ever.

// acknowledgeable finds the lease that an ack names, and the grants that it may acknowledge.
func (s *subscription) acknowledgeable(call storagerpc.SubscriptionCall, now order.Stamp) (*storagerpc.Lease, []storagerpc.Grant, error) {
	lease, err := s.held(call, now)
	if err == nil {
		return lease, lease.Grants, nil
	}
	lease = s.Leases[call.Work]
	_, misnamed := s.named(call)
	if misnamed != nil || lease.Lapsed == nil {
		return nil, nil, err
	}
	// After a seek or a redelivery, records are wanted that the page was made without.
	outdated := lease.Lapsed.Era != s.Era
	superseded := s.checkMember(call.Holder) != nil
	if outdated || superseded {
		return nil, nil, err
	}
	return lease, lease.Lapsed.Grants, nil
}

// forgetLapsed shuts out the late acks of pages that had any of the windows.
func (s *subscription) forgetLapsed(feed uuid.UUID, windows order.WindowSet) {
	overlaps := func(g storagerpc.Grant) bool { return g.Feed == feed && g.Windows.Without(windows) != g.Windows }
	for _, lease := range s.Leases {
		if lease.Lapsed != nil && slices.ContainsFunc(lease.Lapsed.Grants, overlaps) {
			lease.Lapsed = nil
		}
	}
}
