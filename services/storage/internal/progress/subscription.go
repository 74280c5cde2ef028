package progress

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

type subscription struct {
	tally
	Started order.Stamp `json:"started"`
	Era     uint64      `json:"era"`
	// Grants is the number of the last one.
	Grants  uint64                          `json:"grants"`
	Feeds   map[uuid.UUID]*source           `json:"feeds"`
	Members map[uuid.UUID]member            `json:"members"`
	Leases  map[uuid.UUID]*storagerpc.Lease `json:"leases"`
	Pipes   map[uuid.UUID]taker             `json:"takers,omitempty"`

	Newest  *storagerpc.Place     `json:"newest,omitempty"`
	Skipped []storagerpc.SetAside `json:"skipped,omitempty"`
	Gap     *api.Gap              `json:"gap,omitempty"`
	Untold  []untoldGap           `json:"untold,omitempty"`
}

// source is the progress in one Feed.
type source struct {
	frontier.Frontier
	Failures map[order.Window]trouble `json:"troubles,omitempty"`
}

func newSubscription() *subscription {
	return &subscription{Feeds: map[uuid.UUID]*source{}, Members: map[uuid.UUID]member{}, Leases: map[uuid.UUID]*storagerpc.Lease{}}
}

// peek is for reading. A Feed that has no progress starts at its beginning.
func (s *subscription) peek(feed uuid.UUID) *source {
	if known := s.Feeds[feed]; known != nil {
		return known
	}
	return &source{}
}

// source is for changing.
func (s *subscription) source(feed uuid.UUID) *source {
	s.Feeds[feed] = s.peek(feed)
	return s.Feeds[feed]
}

func (f *source) advance(w order.Window, to order.Stamp) {
	f.Advance(w, to)
	if t, ok := f.Failures[w]; ok && to >= t.Through {
		delete(f.Failures, w)
	}
}

func (f *source) advanceThrough(windows order.WindowSet, p order.Position) {
	through := frontier.Through(p)
	for w := range windows.All() {
		f.advance(w, through[w])
	}
}

func (s *subscription) judge(c command) (effect, error) {
	change, err := s.route(c)
	if change == nil {
		return nil, err
	}
	return func() {
		change()
		call := c.Subscription
		if m, ok := s.Members[call.Holder.Member]; ok {
			m.Seen = c.Now
			s.Members[call.Holder.Member] = m
		}
		s.replayReleased()
	}, nil
}

func (s *subscription) route(c command) (effect, error) {
	call, now := *c.Subscription, c.Now
	switch c.Op {
	case storagerpc.OpInspect:
		return nil, nil
	case opLapse:
		return func() { s.lapse(now, c.Rules) }, nil
	case storagerpc.OpJoin:
		return s.join(call, now)
	case storagerpc.OpClaim:
		return s.claim(call, now)
	case storagerpc.OpRelease:
		return s.release(call, now)
	case storagerpc.OpTransfer:
		return s.transfer(call, now)
	case storagerpc.OpSeek:
		return s.seek(call, now)
	case storagerpc.OpAttach:
		return s.attach(call, now)
	case storagerpc.OpTake:
		return s.take(call, now)
	case storagerpc.OpDetach:
		return s.detach(call.Taker.Pipe, c.Rules), nil
	case opForgetFeed:
		return func() { delete(s.Feeds, call.Places[0].Feed) }, nil
	case storagerpc.OpReleaseQuarantine:
		return s.unpark(call)
	case storagerpc.OpAck:
		return s.ack(call, now)
	}
	lease, err := s.held(call, now)
	if err != nil {
		return nil, err
	}
	switch c.Op {
	case storagerpc.OpFetch, storagerpc.OpCheck:
		return nil, nil
	case storagerpc.OpRenew:
		return func() { s.extend(lease, call.Ticks, now) }, nil
	case storagerpc.OpOffer:
		return s.grant(lease, c), nil
	case storagerpc.OpWaiveAttempt:
		return func() { lease.Excused = true }, nil
	case storagerpc.OpSkipExpired:
		return func() { s.overtake(lease, call.Acked, c.Rules) }, nil
	}
	return nil, errUnknown(c.Op)
}

// start fixes the frontiers, the first time that it is called.
func (s *subscription) start(begin *[]storagerpc.Place, now order.Stamp) {
	if s.Started == 0 {
		s.Started = now
		s.place(*begin)
	}
}

func (s *subscription) place(places []storagerpc.Place) {
	for _, p := range places {
		f := s.source(p.Feed)
		f.Done, f.Failures = frontier.Through(p.Position), nil
	}
}

func (s *subscription) seek(call storagerpc.SubscriptionCall, now order.Stamp) (effect, error) {
	if s.Started == 0 && call.Begin == nil {
		return nil, api.Errorf(api.Conflict, "no member has joined it yet, so it has no position to move").
			WithRemedy("join first, or move it with SEEK SUBSCRIPTION")
	}
	var last order.Stamp
	for lease := range s.live(now) {
		last = max(last, lease.Expires)
	}
	if last != 0 {
		return nil, api.Errorf(api.Conflict, "it cannot be moved while a lease lives").
			WithRemedy("stop its members; unless renewed, the last lease ends in %d s", (last-now+tick-1)/tick)
	}
	return func() {
		s.start(call.Begin, now)
		s.place(call.Places)
		s.forgoTakes(call.Places)
		s.Era, s.Version, s.Newest, s.Gap = s.Era+1, s.Version+1, nil, nil
		s.Untold = slices.DeleteFunc(s.Untold, func(gap untoldGap) bool {
			return slices.ContainsFunc(call.Places, func(p storagerpc.Place) bool { return p.Feed == gap.FeedID })
		})
		s.offerNextUntold()
	}, nil
}

// ack moves the frontiers of a lease's windows, and ends the lease.
func (s *subscription) ack(call storagerpc.SubscriptionCall, now order.Stamp) (effect, error) {
	lease, grants, err := s.acknowledgeable(call, now)
	if err != nil {
		return nil, err
	}
	for _, acked := range call.Acked {
		// A work id and its epoch come round again. A grant's number never does.
		if !slices.ContainsFunc(grants, func(g storagerpc.Grant) bool { return covers(g, acked) }) {
			return nil, api.Errorf(api.StaleLease, "the positions are not those of this lease's page").WithRemedy("fetch again, and echo that page's positions")
		}
	}
	if lease.Pin != nil && len(call.Acked) > 0 && !call.HasEvidence {
		return nil, api.Errorf(api.Conflict, "the ack lacks the page's delivery_evidence").WithRemedy("echo it unchanged")
	}
	if f := call.Failed; f != nil && !slices.ContainsFunc(grants, func(g storagerpc.Grant) bool {
		return g.Feed == f.Feed && g.Windows.Has(f.Window) && !f.After(g.Through)
	}) {
		return nil, api.Errorf(api.InvalidCursor, "failed_cursor is not in this lease's page").WithRemedy("send the Cursor of one of its records")
	}
	if err := s.checkRoom(call.Quarantine, call.Release); err != nil {
		return nil, err
	}
	return func() {
		for _, acked := range call.Acked {
			s.source(acked.Feed).advanceThrough(acked.Windows, acked.Through)
			if acked.Through.Stamp > 0 && (s.Newest == nil || acked.Through.After(s.Newest.Position)) {
				s.Newest = &storagerpc.Place{Feed: acked.Feed, Position: acked.Through}
			}
		}
		if s.Counts.AckedFeeds += uint64(len(call.Acked)); call.Failed != nil {
			s.source(call.Failed.Feed).fail(call.Failed.Position, now)
		}
		s.releaseAsides(call.Release, true)
		s.parkByHand(call.Quarantine, now)
		s.noteTold(call.Acked)
		s.end(lease, len(call.Acked) == 0, call.NotAFailure, now)
	}, nil
}

func covers(g, acked storagerpc.Grant) bool {
	return g.Number == acked.Number && g.Feed == acked.Feed && !acked.Through.After(g.Through) && acked.Windows.Without(g.Windows).Len() == 0
}

// overtake moves windows past what has expired of them.
func (s *subscription) overtake(lease *storagerpc.Lease, expired []storagerpc.Grant, by rules) {
	for _, gone := range expired {
		// A page that another lease has been given since is for that one to pass over.
		f := s.source(gone.Feed)
		gone.Windows = gone.Windows.Without(s.granted(gone.Feed, lease))
		if start := f.Start(gone.Windows); start < gone.Through.Stamp {
			s.Gap = &api.Gap{FeedID: gone.Feed, After: api.Nanos(start), Through: api.Nanos(gone.Through.Stamp)}
			if by >= keepLapsedAndUntold {
				s.noteUntold(*s.Gap)
			}
		}
		f.advanceThrough(gone.Windows, gone.Through)
		// A grant that is left with no records would be an empty page for ever.
		lease.Grants = slices.DeleteFunc(lease.Grants, func(g storagerpc.Grant) bool { return g.Feed == gone.Feed && !g.Through.After(gone.Through) })
	}
	s.Version++
}
