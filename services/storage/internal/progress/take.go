package progress

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A Pipe has no lease that could run out and hand its records to another. It takes them
// outright, and the Subscription remembers which. A stored Take is never changed.

// attach does nothing without Begin if the Subscription has not started. The caller sees that in the answer.
func (s *subscription) attach(call rpc.SubscriptionCall, now order.Stamp) (effect, error) {
	taker, detaching := s.Takers[call.Taker.Pipe], call.Taker.Epoch == rpc.Detached
	switch {
	case call.Taker.Epoch < taker.Epoch:
		return nil, errSuperseded()
	case s.Started == 0 && call.Begin == nil && !detaching:
		return nil, nil
	}
	return func() {
		if taker.Pipe, taker.Epoch, taker.Session = call.Taker.Pipe, call.Taker.Epoch, taker.Session+1; detaching {
			taker.Take = nil
		} else {
			s.start(call.Begin, now)
		}
		if s.Takers == nil {
			s.Takers = map[uuid.UUID]rpc.Taker{}
		}
		s.Takers[taker.Pipe] = taker
	}, nil
}

// take gives a Pipe those windows of each Stretch that no lease holds, and that want nothing from before it.
func (s *subscription) take(call rpc.SubscriptionCall, now order.Stamp) (effect, error) {
	taker, asked := s.Takers[call.Taker.Pipe], call.Taker.Take
	switch {
	case taker.Session != call.Taker.Session:
		return nil, errSuperseded()
	case asked == nil || taker.Take != nil && asked.Number <= taker.Take.Number:
		return nil, nil
	}
	return func() {
		taker.Take = &rpc.Take{Number: asked.Number, Records: asked.Records, Gap: asked.Gap}
		for _, stretch := range asked.Stretches {
			f, free := s.source(stretch.Feed), stretch.Windows.Without(s.busy(stretch.Feed, nil, now))
			stretch.Windows, stretch.Wanted = order.WindowSet{}, new(f.Clone())
			for w := range free.All() {
				if f.StartOf(w) >= stretch.After {
					stretch.Windows.Add(w)
					f.advance(w, stretch.Through)
				}
			}
			taker.Take.Stretches = append(taker.Take.Stretches, stretch)
			if end := order.EndOf(stretch.Through); stretch.Windows.Len() > 0 && (s.Newest == nil || end.After(s.Newest.Position)) {
				s.Newest = &rpc.Place{Feed: stretch.Feed, Position: end}
			}
		}
		s.Takers[taker.Pipe] = taker
		s.Counts.Records += uint64(asked.Records)
	}, nil
}

// viewForTaker says what a Pipe took last, and what it could take next.
func (s *subscription) viewForTaker(v *rpc.SubscriptionView, pipe uuid.UUID, now order.Stamp) {
	v.Taker, v.Wake = s.Takers[pipe], s.wake(now)
	v.Feeds = s.feedViews(func(feed uuid.UUID, f *rpc.FeedView) { f.Busy = s.busy(feed, nil, now) })
}

func errSuperseded() error {
	return api.Errorf(api.StaleEpoch, "the Pipe has been taken over by another worker, or dropped").WithRemedy("see where it runs with SHOW PIPES")
}
