package progress

import (
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A Pipe has no lease that could run out and hand its records to another. It takes them
// outright, and the Subscription remembers which. A stored Take is never changed.

// taker is a Pipe, with what the Subscription needs in order to take records back from it.
type taker struct {
	storagerpc.Taker
	// Earlier is the Take before the last, while that is unwritten. A Pipe journals a Take only once
	// the one before has been written, and asks for no further one until then, so there is no third.
	Earlier *storagerpc.Take `json:"earlier,omitempty"`
	// Sought is, for each Feed, the number of the last Take before a seek chose another place in it.
	Sought map[uuid.UUID]uint64 `json:"sought,omitempty"`
}

// attach does nothing without Begin if the Subscription has not started. The caller sees that in the answer.
func (s *subscription) attach(call storagerpc.SubscriptionCall, now order.Stamp) (effect, error) {
	t, detaching := s.Pipes[call.Taker.Pipe], call.Taker.Epoch == storagerpc.Detached
	switch {
	case call.Taker.Epoch < t.Epoch:
		return nil, errSuperseded()
	case s.Started == 0 && call.Begin == nil && !detaching:
		return nil, nil
	}
	return func() {
		t.Pipe, t.Epoch, t.Session = call.Taker.Pipe, call.Taker.Epoch, t.Session+1
		if detaching {
			t.Take = nil
		} else {
			s.start(call.Begin, now)
		}
		if s.Pipes == nil {
			s.Pipes = map[uuid.UUID]taker{}
		}
		s.Pipes[t.Pipe] = t
	}, nil
}

// take gives a Pipe those windows of each RecordSpan that no lease holds, and that want nothing from before it.
func (s *subscription) take(call storagerpc.SubscriptionCall, now order.Stamp) (effect, error) {
	taker, asked := s.Pipes[call.Taker.Pipe], call.Taker.Take
	switch {
	case taker.Session != call.Taker.Session:
		return nil, errSuperseded()
	case asked != nil && (taker.Take == nil || asked.Number > taker.Take.Number):
	case call.Taker.Unwritten > taker.Unwritten:
		return func() { s.Pipes[taker.Pipe] = taker.writtenBefore(call.Taker.Unwritten) }, nil
	default:
		return nil, nil
	}
	return func() {
		if call.Taker.Unwritten > 0 {
			taker.Earlier = taker.Take
			taker = taker.writtenBefore(call.Taker.Unwritten)
		}
		taker.Take = &storagerpc.Take{Number: asked.Number, Records: asked.Records, Gap: asked.Gap}
		for _, stretch := range asked.Spans {
			f, free := s.source(stretch.Feed), stretch.Windows.Without(s.busy(stretch.Feed, nil, now))
			stretch.Windows, stretch.Wanted = order.WindowSet{}, new(f.Clone())
			for w := range free.All() {
				if f.StartOf(w) >= stretch.After {
					stretch.Windows.Add(w)
					f.advance(w, stretch.Through)
				}
			}
			taker.Take.Spans = append(taker.Take.Spans, stretch)
			if end := order.EndOf(stretch.Through); stretch.Windows.Len() > 0 && (s.Newest == nil || end.After(s.Newest.Position)) {
				s.Newest = &storagerpc.Place{Feed: stretch.Feed, Position: end}
			}
		}
		s.Pipes[taker.Pipe] = taker
		s.Counts.Records += uint64(asked.Records)
	}, nil
}

// writtenBefore notes that the Takes before the one with that number have had their effect.
func (t taker) writtenBefore(number uint64) taker {
	t.Unwritten = max(t.Unwritten, number)
	if t.Earlier != nil && t.Earlier.Number < t.Unwritten {
		t.Earlier = nil
	}
	if t.Take == nil || t.Take.Number < t.Unwritten {
		t.Sought = nil
	}
	return t
}

// forgoTakes keeps a later detach from undoing a seek.
func (s *subscription) forgoTakes(sought []storagerpc.Place) {
	for pipe, t := range s.Pipes {
		if t.Unwritten == 0 || t.Take == nil || t.Take.Number < t.Unwritten {
			continue
		}
		if t.Sought == nil {
			t.Sought = map[uuid.UUID]uint64{}
		}
		for _, place := range sought {
			t.Sought[place.Feed] = t.Take.Number
		}
		s.Pipes[pipe] = t
	}
}

// detach ends a dropped Pipe. Whatever it has not said that it wrote is wanted again.
func (s *subscription) detach(pipe uuid.UUID, by rules) effect {
	t, attached := s.Pipes[pipe]
	if !attached {
		return nil
	}
	return func() {
		delete(s.Pipes, pipe)
		for _, stretch := range t.unwritten() {
			s.takeBack(stretch, by)
		}
	}
}

// unwritten lists what the Pipe has taken but not reported as written, unless a seek has given it up since.
func (t taker) unwritten() (spans []storagerpc.RecordSpan) {
	for _, take := range []*storagerpc.Take{t.Take, t.Earlier} {
		if take == nil || take.Number < t.Unwritten {
			continue
		}
		for _, stretch := range take.Spans {
			if take.Number > t.Sought[stretch.Feed] {
				spans = append(spans, stretch)
			}
		}
	}
	return spans
}

// takeBack moves a RecordSpan's windows to where they were before it. A frontier is one stamp, so what
// others have had of those windows since comes again too.
func (s *subscription) takeBack(stretch storagerpc.RecordSpan, by rules) {
	f := s.source(stretch.Feed)
	for w := range stretch.Windows.All() {
		f.Done[w] = min(f.Done[w], stretch.Wanted.Done[w])
	}
	for _, aside := range stretch.Wanted.Quarantine {
		now := f.FindQuarantined(aside.Position)
		parkedAgain := now != nil && now.Phase != frontier.Replaying
		if aside.Phase == frontier.Replaying && stretch.Windows.Has(aside.Window) && !parkedAgain {
			f.AddToQuarantine(aside)
		}
	}
	// A page or an offer that was made without these records must not move a frontier past them.
	overlaps := func(g storagerpc.Grant) bool {
		return g.Feed == stretch.Feed && g.Windows.Without(stretch.Windows) != g.Windows
	}
	for _, work := range slices.SortedFunc(maps.Keys(s.Leases), catalog.CompareIDs) {
		lease := s.Leases[work]
		switch {
		case by < renumberOnDetach:
			lease.Grants = slices.DeleteFunc(slices.Clone(lease.Grants), overlaps)
		case slices.ContainsFunc(lease.Grants, overlaps):
			// Its member is still at work on these keys, so nobody else may have them yet.
			s.renumber(lease)
			lease.Excused = true
		}
	}
	s.Era, s.Version = s.Era+1, s.Version+1
}

// viewForTaker says what a Pipe took last, and what it could take next.
func (s *subscription) viewForTaker(v *storagerpc.SubscriptionView, pipe uuid.UUID, now order.Stamp) {
	v.Taker, v.Wake = s.Pipes[pipe].Taker, s.wake(now)
	v.Feeds = s.feedViews(func(feed uuid.UUID, f *storagerpc.FeedView) { f.Busy = s.busy(feed, nil, now) })
}

func errSuperseded() error {
	return api.Errorf(api.StaleEpoch, "the Pipe has been taken over by another worker, or dropped").WithRemedy("see where it runs with SHOW PIPES")
}
