package progress

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func newSubscription() *subscription {
	return &subscription{
		Feeds:   map[uuid.UUID]*feedProgress{},
		Members: map[uuid.UUID]member{},
		Leases:  map[uuid.UUID]*lease{},
	}
}

// peekFeed is for reading. A Feed that has no progress starts at its beginning.
func (s *subscription) peekFeed(id uuid.UUID) *feedProgress {
	if known := s.Feeds[id]; known != nil {
		return known
	}
	return &feedProgress{}
}

// ensureFeed is for changing.
func (s *subscription) ensureFeed(id uuid.UUID) *feedProgress {
	s.Feeds[id] = s.peekFeed(id)
	return s.Feeds[id]
}

// advance moves a window's frontier, and forgets the failures that it has passed.
func (f *feedProgress) advance(w order.Window, to order.Stamp) {
	f.Advance(w, to)
	if failures, ok := f.Failures[w]; ok && to >= failures.Through {
		delete(f.Failures, w)
	}
}

func (f *feedProgress) advanceThrough(windows order.WindowSet, p order.Position) {
	through := frontier.Through(p)
	for w := range windows.All() {
		f.advance(w, through[w])
	}
}

// noteRewind says that records are wanted again. It wakes long polls, and outdates Offers and expired pages.
func (s *subscription) noteRewind() {
	s.Rewinds++
	s.Version++
}

func (s *subscription) noteNewest(feed uuid.UUID, p order.Position) {
	if s.Newest == nil || p.After(s.Newest.Position) {
		s.Newest = &place{Feed: feed, Position: p}
	}
}

func (s *subscription) decide(c command) (effect, error) {
	change, err := s.decideOp(c)
	if change == nil {
		return nil, err
	}
	return func() {
		change()
		s.noteSeen(c.Subscription.Holder.Member, c.Now)
		s.replayReleased()
	}, nil
}

func (s *subscription) decideOp(c command) (effect, error) {
	args := *c.Subscription
	switch c.Op {
	case opInspect:
		return nil, nil
	case opExpire:
		return func() { s.expire(c.Now, c.Rules) }, nil
	case opJoin:
		return s.join(args, c.Now)
	case opClaim:
		return s.claim(args, c.Now)
	case opRelease:
		return s.release(args, c.Now)
	case opTransfer:
		return s.transfer(args, c.Now)
	case opSeek:
		return s.seek(args, c.Now)
	case opAttach:
		return s.attach(args, c.Now)
	case opTake:
		return s.take(args.Taker, c.Now)
	case opDetach:
		return s.detach(args.Taker.Pipe, c.Rules), nil
	case opForgetFeed:
		return func() { delete(s.Feeds, args.Places[0].Feed) }, nil
	case opReleaseQuarantine:
		return s.releaseQuarantine(args)
	case opAck:
		return s.ack(args, c.Now)
	}
	l, err := s.liveLease(args, c.Now)
	if err != nil {
		return nil, err
	}
	switch c.Op {
	case opFetch, opCheck:
		return nil, nil
	case opRenew:
		return func() { s.extend(l, args.Ticks, c.Now) }, nil
	case opOffer:
		return s.assign(l, c), nil
	case opWaiveAttempt:
		return func() { l.AttemptWaived = true }, nil
	case opSkipExpired:
		return func() { s.skipExpired(l, args.Acked, c.Rules) }, nil
	}
	return nil, errUnknownOp(c.Op)
}

// needsBegin reports whether a call would start the Subscription, but does not say where.
func (s *subscription) needsBegin(args subscriptionArgs) bool {
	return s.Started == 0 && args.Begin == nil
}

// start fixes the frontiers. Two first members may each find the Subscription unstarted, and each come back with
// a Begin. Only the first counts, so the second cannot undo what has been acknowledged in between.
func (s *subscription) start(begin *[]place, now order.Stamp) {
	if s.Started == 0 {
		s.Started = now
		s.moveTo(*begin)
	}
}

func (s *subscription) moveTo(places []place) {
	for _, p := range places {
		f := s.ensureFeed(p.Feed)
		f.Done = frontier.Through(p.Position)
		f.Failures = nil
	}
}

func (s *subscription) seek(args subscriptionArgs, now order.Stamp) (effect, error) {
	if s.needsBegin(args) {
		return nil, api.Errorf(api.Conflict, "no member has joined it yet, so it has no position to move").
			WithRemedy("join first, or move it with SEEK SUBSCRIPTION")
	}
	// The ack of a page from before the seek would move the frontiers on again. So no lease may be live, and
	// noteRewind shuts out the late acks of those that have run out.
	var lastExpiry order.Stamp
	for l := range s.liveLeases(now) {
		lastExpiry = max(lastExpiry, l.Expires)
	}
	if lastExpiry != 0 {
		return nil, api.Errorf(api.Conflict, "it cannot be moved while a lease lives").
			WithRemedy("stop its members; unless renewed, the last lease ends in %d s", (lastExpiry-now+tick-1)/tick)
	}
	return func() {
		s.start(args.Begin, now)
		s.moveTo(args.Places)
		s.noteSeekInPipes(args.Places)
		s.noteRewind()
		s.Newest = nil
		s.forgetGaps(args.Places)
	}, nil
}
