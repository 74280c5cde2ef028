package progress

import (
	"slices"

	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func (s *subscription) parked() (n int) {
	for _, f := range s.Feeds {
		n += len(f.Quarantine)
	}
	return n
}

// setAside passes over a record that has used up the budget.
func (s *subscription) setAside(aside storagerpc.SetAside) {
	f := s.source(aside.Feed)
	f.advance(aside.Window, aside.Stamp)
	// If it is delivered again, it has its whole budget again.
	if t, ok := f.Failures[aside.Window]; ok {
		t.Record, t.Alone = 0, 0
		f.Failures[aside.Window] = t
	}
	if aside.Skipped {
		s.Skipped = append(s.Skipped[max(len(s.Skipped)+1-api.MaxQuarantined, 0):], aside)
		return
	}
	f.AddToQuarantine(aside.QuarantinedRecord)
	s.Counts.Quarantined++
}

// checkRoom refuses an ack that would overfill the quarantine.
func (s *subscription) checkRoom(park, unpark []storagerpc.Place) error {
	if len(park) == 0 {
		return nil
	}
	changes := map[storagerpc.Place]int{}
	for _, p := range unpark {
		if a := s.peek(p.Feed).FindQuarantined(p.Position); a != nil && !a.Holds && a.Phase == frontier.Quarantined {
			changes[p] = -1
		}
	}
	for _, p := range park {
		if changes[p] = 0; s.peek(p.Feed).FindQuarantined(p.Position) == nil {
			changes[p] = 1
		}
	}
	n := s.parked()
	for _, change := range changes {
		n += change
	}
	if n > api.MaxQuarantined {
		return api.Errorf(api.ProgressTooLarge, "its quarantine would hold more than %d records", api.MaxQuarantined).WithRemedy("REDELIVER or DISCARD some first")
	}
	return nil
}

// parkByHand quarantines records at a member's request.
func (s *subscription) parkByHand(places []storagerpc.Place, now order.Stamp) {
	for _, p := range places {
		if f := s.source(p.Feed); f.FindQuarantined(p.Position) == nil {
			f.AddToQuarantine(frontier.QuarantinedRecord{RecordRef: frontier.RecordRef{Position: p.Position}, At: now})
			s.Counts.Quarantined++
		}
	}
}

func (s *subscription) unpark(call storagerpc.SubscriptionCall) (effect, error) {
	places := slices.Clone(call.Release)
	for _, p := range places {
		if s.peek(p.Feed).FindQuarantined(p.Position) == nil {
			return nil, api.Errorf(api.InvalidCursor, "the record at %s is not in its quarantine", p.Cursor(p.Feed)).WithRemedy("see which are with INSPECT QUARANTINE")
		}
	}
	if call.ReleaseAll {
		for feed, f := range s.Feeds {
			for _, a := range f.Quarantine {
				places = append(places, storagerpc.Place{Feed: feed, Position: a.Position})
			}
		}
	}
	return func() { s.releaseAsides(places, call.Discard) }, nil
}

func (s *subscription) releaseAsides(places []storagerpc.Place, discard bool) {
	for _, p := range places {
		f := s.peek(p.Feed)
		if a := f.FindQuarantined(p.Position); a != nil && a.Phase == frontier.Quarantined {
			f.Release(p.Position, discard)
			s.Counts.Released++
		}
	}
}

// replayReleased makes released records wanted, in the windows that no page holds.
func (s *subscription) replayReleased() {
	for feed, f := range s.Feeds {
		if f.Replay(func(w order.Window) bool { return !s.granted(feed, nil).Has(w) }) {
			s.Era, s.Version = s.Era+1, s.Version+1
		}
	}
}
