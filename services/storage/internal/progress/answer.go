package progress

import (
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// An answer is sent after later commands may have run, so it shares no memory that they could change.

// answer describes the resource after a command.
func (r *draft) answer(c command, listMembers bool) storagerpc.ProgressAnswer {
	answer := storagerpc.ProgressAnswer{
		Now: c.Now, Version: r.activity().Version, Epoch: r.epoch(c), Sequence: r.Sequence,
	}
	if known, ok := r.findReceipt(c); ok {
		answer.Epoch = known.Epoch
	}
	if len(r.Receipts) > 0 {
		answer.Request = r.Receipts[len(r.Receipts)-1].Request
	}
	if c.Op == opInspect {
		traffic := r.activity().Counts
		traffic.Calls = maps.Clone(traffic.Calls)
		traffic.add(opFetch, r.unloggedFetches, r.lastFetchAt)
		answer.Counts = traffic.message()
	}
	if r.Reader != nil {
		answer.Reader = r.Reader.message()
	} else {
		answer.Subscription = r.Subscription.view(c, listMembers)
	}
	return answer
}

// view copies out as much as the caller has use for.
func (s *subscription) view(c command, listMembers bool) *storagerpc.SubscriptionView {
	v := &storagerpc.SubscriptionView{Started: s.Started, Rewinds: s.Rewinds}
	named := s.Leases[c.Subscription.Work]
	if named != nil {
		v.Lease = new(named.message())
	}
	if listMembers {
		s.listMembers(v)
	}
	switch c.Op {
	case opFetch, opCheck, opOffer, opSkipExpired:
		s.viewForFetch(v, named, c.Now)
	case opAttach, opTake:
		s.viewForPipe(v, c.Subscription.Taker.Pipe, c.Now)
	case opInspect, opSeek, opReleaseQuarantine:
		s.viewForOperator(v, c.Now)
	}
	return v
}

func (s *subscription) listMembers(v *storagerpc.SubscriptionView) {
	v.Members = map[uuid.UUID]uint64{}
	for id, m := range s.Members {
		v.Members[id] = m.Epoch
	}
	for _, l := range s.Leases {
		v.Leases = append(v.Leases, l.message())
	}
}

// viewForFetch says what a lease could be granted.
func (s *subscription) viewForFetch(v *storagerpc.SubscriptionView, l *lease, now order.Stamp) {
	v.Reserved = s.reserved(l, now)
	v.Sharers = s.sharers(now)
	v.Wake = s.nextWake(now)
	v.UnreportedGaps = convertAll(s.UnreportedGaps, func(gap unreportedGap) api.Gap { return gap.Gap })
	v.Feeds = s.feedViews()
	// These make no difference to what is wanted, and there may be a thousand.
	irrelevant := func(q frontier.QuarantinedRecord) bool { return !q.Holds && q.Phase != frontier.Replaying }
	for feed, f := range v.Feeds {
		f.Busy = s.busy(feed, l, now)
		f.RestEnds = s.peekFeed(feed).restEnds(now)
		f.Quarantine = slices.DeleteFunc(f.Quarantine, irrelevant)
	}
}

// viewForPipe says what a Pipe took last, and what it could take next.
func (s *subscription) viewForPipe(v *storagerpc.SubscriptionView, pipe uuid.UUID, now order.Stamp) {
	v.Taker = s.Pipes[pipe].message()
	v.Wake = s.nextWake(now)
	v.Feeds = s.feedViews()
	for feed, f := range v.Feeds {
		f.Busy = s.busy(feed, nil, now)
	}
}

func (s *subscription) viewForOperator(v *storagerpc.SubscriptionView, now order.Stamp) {
	v.Feeds = s.feedViews()
	v.Skipped = convertAll(s.Skipped, setAside.message)
	v.Gap = s.Gap
	v.Failing = s.mostFailed()
	if s.Newest != nil {
		v.Newest = new(storagerpc.Place(*s.Newest))
	}
	for _, pipe := range s.Pipes {
		v.Unwritten = append(v.Unwritten, convertAll(pipe.unwrittenSpans(), recordSpan.message)...)
	}
	leases := s.leasesByMember(now)
	for id, m := range s.Members {
		if leases[id] > 0 || m.isActive(now) {
			v.Active++
		}
	}
}

func (s *subscription) feedViews() map[uuid.UUID]*storagerpc.FeedView {
	views := make(map[uuid.UUID]*storagerpc.FeedView, len(s.Feeds))
	for feed, f := range s.Feeds {
		views[feed] = &storagerpc.FeedView{Frontier: f.Clone()}
	}
	return views
}

// nextWake is when time alone will next free a window, or zero.
func (s *subscription) nextWake(now order.Stamp) (wake order.Stamp) {
	for l := range s.liveLeases(now) {
		if l.hasPage() || l.Pin != nil {
			wake = earliest(wake, l.Expires)
		}
	}
	for _, f := range s.Feeds {
		wake = earliest(wake, f.restEnds(now))
	}
	return wake
}

// earliest takes zero for never.
func earliest(a, b order.Stamp) order.Stamp {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// mostFailed finds the record that has failed most often and is still waiting, if there is one.
func (s *subscription) mostFailed() (worst *storagerpc.Failing) {
	for feed, f := range s.Feeds {
		for w, failures := range f.Failures {
			p := order.Position{Stamp: failures.Through, Window: w}
			alone := failures.Record > f.StartOf(w)
			if alone {
				p.Stamp = failures.Record
			}
			n := f.attempts(p)
			if worst == nil || n > worst.Attempts || n == worst.Attempts && worst.After(p) {
				worst = &storagerpc.Failing{Place: storagerpc.Place{Feed: feed, Position: p}, Alone: alone, Attempts: n}
			}
		}
	}
	return worst
}

func (c counts) message() *storagerpc.Counts {
	message := &storagerpc.Counts{
		Calls:       map[storagerpc.Op]uint64{},
		Records:     c.Records,
		AckedFeeds:  c.AckedFeeds,
		Quarantined: c.Quarantined,
		Released:    c.Released,
		LastAt:      c.LastAt,
	}
	for sent, stored := range storedOps {
		if n := c.Calls[stored]; n > 0 {
			message.Calls[sent] = n
		}
		if stored == c.LastOp {
			message.LastOp = sent
		}
	}
	return message
}

func (r *reader) message() *storagerpc.ReaderState {
	return &storagerpc.ReaderState{
		Origin:       storagerpc.ReaderOrigin(r.Origin),
		Acked:        r.Acked,
		Delivered:    r.Delivered,
		MaxDelivered: r.MaxDelivered,
		Page:         storagerpc.ReaderPage(r.Page),
		Epoch:        r.Epoch,
		Active:       r.Active,
		Capacity:     r.Capacity,
		Seeks:        r.Seeks,
		Gap:          r.Gap,
	}
}

func (l *lease) message() storagerpc.Lease {
	return storagerpc.Lease{
		Work:        l.Work,
		Holder:      storagerpc.Holder(l.Holder),
		Epoch:       l.Epoch,
		Expires:     l.Expires,
		Pin:         l.Pin,
		Grants:      convertAll(l.Grants, grant.message),
		Granted:     l.Granted,
		Limit:       l.Limit,
		Attempt:     l.Attempt,
		Exhausted:   convertAll(l.Exhausted, setAside.message),
		ExhaustedBy: l.ExhaustedBy,
	}
}

func (t taker) message() storagerpc.Taker {
	message := storagerpc.Taker{Pipe: t.Pipe, Epoch: t.Epoch, Session: t.Session, Unwritten: t.Unwritten}
	if t.Take != nil {
		message.Take = &storagerpc.Take{
			Number:  t.Take.Number,
			Spans:   convertAll(t.Take.Spans, recordSpan.message),
			Records: t.Take.Records,
			Gap:     t.Take.Gap,
		}
	}
	return message
}

func (g grant) message() storagerpc.Grant { return storagerpc.Grant(g) }

func (a setAside) message() storagerpc.SetAside { return storagerpc.SetAside(a) }

func (s recordSpan) message() storagerpc.RecordSpan { return storagerpc.RecordSpan(s) }
