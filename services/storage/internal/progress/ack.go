package progress

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// ack moves the frontiers of a lease's windows, and ends the lease.
func (s *subscription) ack(args subscriptionArgs, now order.Stamp) (effect, error) {
	l, page, err := s.acknowledgeable(args, now)
	if err != nil {
		return nil, err
	}
	if err := checkAck(args, l, page); err != nil {
		return nil, err
	}
	if err := s.checkQuarantineRoom(args.Quarantine, args.Release); err != nil {
		return nil, err
	}
	return func() {
		for _, acked := range args.Acked {
			s.ensureFeed(acked.Feed).advanceThrough(acked.Windows, acked.Through)
			if acked.Through.Stamp > 0 {
				s.noteNewest(acked.Feed, acked.Through)
			}
		}
		s.Counts.AckedFeeds += uint64(len(args.Acked))
		if args.Failed != nil {
			s.ensureFeed(args.Failed.Feed).failAndRest(args.Failed.Position, now)
		}
		for _, p := range args.Release {
			s.releaseRecord(p, true)
		}
		s.quarantineOnRequest(args.Quarantine, now)
		s.noteGapReported(args.Acked)
		s.endLease(l, len(args.Acked) == 0, args.NotAFailure, now)
	}, nil
}

func checkAck(args subscriptionArgs, l *lease, page []grant) error {
	// A member releases a page, claims under the same work id and is given other windows. Then an ack of the
	// first page arrives. The release deleted the lease, so even the lease epoch is the same again. Only the
	// grant's number, which is never reused, tells the two pages apart.
	for _, acked := range args.Acked {
		if !slices.ContainsFunc(page, acked.isPartOf) {
			return api.Errorf(api.StaleLease, "the positions are not those of this lease's page").
				WithRemedy("fetch again, and echo that page's positions")
		}
	}
	if l.Pin != nil && len(args.Acked) > 0 && !args.HasEvidence {
		return api.Errorf(api.Conflict, "the ack lacks the page's delivery_evidence").WithRemedy("echo it unchanged")
	}
	if args.Failed != nil && !slices.ContainsFunc(page, args.Failed.isIn) {
		return api.Errorf(api.InvalidCursor, "failed_cursor is not in this lease's page").
			WithRemedy("send the Cursor of one of its records")
	}
	return nil
}

// acknowledgeable finds the lease that an ack names, and the grants that it may acknowledge.
//
// A lease runs out so that a dead member's records can go to another. Until they have, the ack of a member that
// was only slow harms nobody. Refusing it would have a handler that always takes longer than its lease work on one
// page for ever. Three things can come between the expiry and such a late ack, and each shuts it out:
//
//   - Another lease is granted one of its windows. The ack would move a frontier under that lease's page.
//   - A rewind makes records wanted that the page was made without. The ack would pass over them.
//   - The member joins again, which fences all that its earlier instance sends.
func (s *subscription) acknowledgeable(args subscriptionArgs, now order.Stamp) (*lease, []grant, error) {
	l, err := s.namedLease(args)
	if err != nil {
		return nil, nil, err
	}
	if l.isLive(now) {
		return l, l.Grants, nil
	}
	pageStands := l.ExpiredPage != nil && l.ExpiredPage.Rewinds == s.Rewinds
	if !pageStands || s.checkMember(args.Holder) != nil {
		return nil, nil, errLeaseExpired(args.Work)
	}
	return l, l.ExpiredPage.Grants, nil
}

// forgetExpiredPages shuts out the late acks of pages that had any of the windows.
func (s *subscription) forgetExpiredPages(feed uuid.UUID, windows order.WindowSet) {
	overlaps := func(g grant) bool { return g.overlaps(feed, windows) }
	for _, l := range s.Leases {
		if l.ExpiredPage != nil && slices.ContainsFunc(l.ExpiredPage.Grants, overlaps) {
			l.ExpiredPage = nil
		}
	}
}

// isPartOf reports whether g is the whole grant, or that cut down to fewer windows or records.
func (g grant) isPartOf(whole grant) bool {
	sameGrant := g.Number == whole.Number && g.Feed == whole.Feed
	return sameGrant && !g.Through.After(whole.Through) && g.Windows.Without(whole.Windows).Len() == 0
}

func (g grant) overlaps(feed uuid.UUID, windows order.WindowSet) bool {
	return g.Feed == feed && g.Windows.Without(windows) != g.Windows
}

func (p place) isIn(g grant) bool {
	return g.Feed == p.Feed && g.Windows.Has(p.Window) && !p.After(g.Through)
}
