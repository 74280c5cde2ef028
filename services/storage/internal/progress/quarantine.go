package progress

import (
	"slices"

	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func (s *subscription) countQuarantined() (n int) {
	for _, f := range s.Feeds {
		n += len(f.Quarantine)
	}
	return n
}

// setAside passes over a record that has used up the budget.
func (s *subscription) setAside(record setAside) {
	// The record's last holder may yet send a late ack, which would count it as handled as well.
	var window order.WindowSet
	window.Add(record.Window)
	s.forgetExpiredPages(record.Feed, window)

	f := s.ensureFeed(record.Feed)
	f.advance(record.Window, record.Stamp)
	// If it is delivered again, it has its whole budget again.
	if failures, ok := f.Failures[record.Window]; ok {
		failures.Record = 0
		failures.Alone = 0
		f.Failures[record.Window] = failures
	}
	if record.Skipped {
		excess := max(len(s.Skipped)+1-api.MaxQuarantined, 0)
		s.Skipped = append(s.Skipped[excess:], record)
		return
	}
	f.AddToQuarantine(record.QuarantinedRecord)
	s.Counts.Quarantined++
}

func (s *subscription) findQuarantined(p place) *frontier.QuarantinedRecord {
	return s.peekFeed(p.Feed).FindQuarantined(p.Position)
}

// checkQuarantineRoom refuses an ack that would overfill the quarantine.
func (s *subscription) checkQuarantineRoom(add, release []place) error {
	if len(add) == 0 {
		return nil
	}
	// A record may be listed twice, or in both lists.
	changes := map[place]int{}
	for _, p := range release {
		if q := s.findQuarantined(p); q != nil && !q.Holds && q.Phase == frontier.Quarantined {
			changes[p] = -1
		}
	}
	for _, p := range add {
		changes[p] = 0
		if s.findQuarantined(p) == nil {
			changes[p] = 1
		}
	}
	n := s.countQuarantined()
	for _, change := range changes {
		n += change
	}
	if n > api.MaxQuarantined {
		return api.Errorf(api.ProgressTooLarge, "its quarantine would hold more than %d records", api.MaxQuarantined).
			WithRemedy("REDELIVER or DISCARD some first")
	}
	return nil
}

// quarantineOnRequest quarantines the records that a member's ack lists.
func (s *subscription) quarantineOnRequest(places []place, now order.Stamp) {
	for _, p := range places {
		if s.findQuarantined(p) != nil {
			continue
		}
		record := frontier.QuarantinedRecord{RecordRef: frontier.RecordRef{Position: p.Position}, At: now}
		s.ensureFeed(p.Feed).AddToQuarantine(record)
		s.Counts.Quarantined++
	}
}

// releaseQuarantine serves REDELIVER and DISCARD.
func (s *subscription) releaseQuarantine(args subscriptionArgs) (effect, error) {
	places := slices.Clone(args.Release)
	for _, p := range places {
		if s.findQuarantined(p) == nil {
			return nil, api.Errorf(api.InvalidCursor, "the record at %s is not in its quarantine", p.Cursor(p.Feed)).
				WithRemedy("see which are with INSPECT QUARANTINE")
		}
	}
	if args.ReleaseAll {
		for feed, f := range s.Feeds {
			for _, q := range f.Quarantine {
				places = append(places, place{Feed: feed, Position: q.Position})
			}
		}
	}
	return func() {
		for _, p := range places {
			s.releaseRecord(p, args.Discard)
		}
	}, nil
}

func (s *subscription) releaseRecord(p place, discard bool) {
	if q := s.findQuarantined(p); q != nil && q.Phase == frontier.Quarantined {
		s.peekFeed(p.Feed).Release(p.Position, discard)
		s.Counts.Released++
	}
}

// replayReleased makes released records wanted, in the windows that no page holds. It runs after every command.
//
// A page is granted, a record of one of its windows is released, and then the page is acknowledged. Had the record
// become wanted at once, that ack would pass over it, though the page was made without it. So it waits for the
// command that frees the window.
func (s *subscription) replayReleased() {
	for feed, f := range s.Feeds {
		isFree := func(w order.Window) bool { return !s.granted(feed, nil).Has(w) }
		if f.Replay(isFree) {
			s.noteRewind()
		}
	}
}
