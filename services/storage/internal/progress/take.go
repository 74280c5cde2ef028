package progress

import (
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A Pipe has no lease that could run out and hand its records to another. It takes them
// outright, and the Subscription remembers which.

// attach does nothing without Begin if the Subscription has not started. The caller sees that in the answer.
func (s *subscription) attach(args subscriptionArgs, now order.Stamp) (effect, error) {
	pipe := s.Pipes[args.Taker.Pipe]
	detaching := args.Taker.Epoch == detachedEpoch
	switch {
	case args.Taker.Epoch < pipe.Epoch:
		// A worker freezes, control gives its Pipe to another, and the first thaws and attaches again. A new
		// session would fence its successor, so control's epoch decides.
		return nil, errSuperseded()
	case s.needsBegin(args) && !detaching:
		return nil, nil
	}
	return func() {
		pipe.Pipe = args.Taker.Pipe
		pipe.Epoch = args.Taker.Epoch
		pipe.Session++
		if detaching {
			pipe.Take = nil
		} else {
			s.start(args.Begin, now)
		}
		if s.Pipes == nil {
			s.Pipes = map[uuid.UUID]attachedPipe{}
		}
		s.Pipes[pipe.Pipe] = pipe
	}, nil
}

// take makes the take that a Pipe asks for, and notes how far the Pipe has written.
func (s *subscription) take(caller taker, now order.Stamp) (effect, error) {
	pipe := s.Pipes[caller.Pipe]
	if pipe.Session != caller.Session {
		return nil, errSuperseded()
	}
	// A take commits, its reply is lost, and the worker asks again. A second would replace the first, whose
	// records nobody has handled. So a number is taken once, and the answer has the take that was made.
	isNew := caller.Take != nil && (pipe.Take == nil || caller.Take.Number > pipe.Take.Number)
	if !isNew && caller.Unwritten <= pipe.Unwritten {
		return nil, nil
	}
	return func() {
		if caller.Unwritten > 0 { // release 1 did not say
			if isNew {
				pipe.Earlier = pipe.Take
			}
			pipe.noteWrittenBefore(caller.Unwritten)
		}
		if isNew {
			pipe.Take = &take{Number: caller.Take.Number, Records: caller.Take.Records, Gap: caller.Take.Gap}
			for _, span := range caller.Take.Spans {
				pipe.Take.Spans = append(pipe.Take.Spans, s.takeSpan(span, now))
			}
			s.Counts.Records += uint64(caller.Take.Records)
		}
		s.Pipes[pipe.Pipe] = pipe
	}, nil
}

// takeSpan moves frontiers past as much of a span as the Pipe may have, and returns that.
//
// The worker read the span by an earlier view. Since then a window may have been granted to a member, or rewound
// to before the span, where the worker has read nothing. Those windows are left out. Records that have been
// acknowledged since are left out by Wanted, the frontier as it is now.
func (s *subscription) takeSpan(asked recordSpan, now order.Stamp) recordSpan {
	f := s.ensureFeed(asked.Feed)
	taken := recordSpan{Feed: asked.Feed, After: asked.After, Through: asked.Through, Wanted: new(f.Clone())}
	free := asked.Windows.Without(s.busy(asked.Feed, nil, now))
	for w := range free.All() {
		if f.StartOf(w) >= asked.After {
			taken.Windows.Add(w)
			f.advance(w, asked.Through)
		}
	}
	if taken.Windows.Len() > 0 {
		s.noteNewest(taken.Feed, order.EndOf(taken.Through))
	}
	return taken
}

// noteWrittenBefore notes that the takes before the one with that number have had their effect.
func (p *attachedPipe) noteWrittenBefore(number uint64) {
	p.Unwritten = max(p.Unwritten, number)
	if !p.isUnwritten(p.Earlier) {
		p.Earlier = nil
	}
	if !p.isUnwritten(p.Take) {
		p.SeekAfter = nil
	}
}

func (p *attachedPipe) isUnwritten(t *take) bool { return t != nil && t.Number >= p.Unwritten }

// unwrittenSpans lists what the Pipe has taken but not reported as written, unless a seek has given it up since.
func (p *attachedPipe) unwrittenSpans() (spans []recordSpan) {
	for _, t := range []*take{p.Take, p.Earlier} {
		if !p.isUnwritten(t) {
			continue
		}
		for _, span := range t.Spans {
			if t.Number > p.SeekAfter[span.Feed] {
				spans = append(spans, span)
			}
		}
	}
	return spans
}

// noteSeekInPipes guards a seek. A Pipe takes records, a seek moves past them, and the Pipe is dropped. Giving
// them back would undo the seek, so the takes until now are marked as given up in the Feeds that it moved.
func (s *subscription) noteSeekInPipes(moved []place) {
	for id, pipe := range s.Pipes {
		if pipe.Unwritten == 0 || !pipe.isUnwritten(pipe.Take) {
			continue
		}
		if pipe.SeekAfter == nil {
			pipe.SeekAfter = map[uuid.UUID]uint64{}
		}
		for _, p := range moved {
			pipe.SeekAfter[p.Feed] = pipe.Take.Number
		}
		s.Pipes[id] = pipe
	}
}

// detach ends a dropped Pipe. Whatever it has not said that it wrote is wanted again. Its worker may still call,
// but finds no session.
func (s *subscription) detach(id uuid.UUID, by rules) effect {
	pipe, attached := s.Pipes[id]
	if !attached {
		return nil
	}
	return func() {
		delete(s.Pipes, id)
		for _, span := range pipe.unwrittenSpans() {
			s.ensureFeed(span.Feed).rewindTo(span)
			s.outdatePages(span, by)
			s.noteRewind()
		}
	}
}

// rewindTo moves a span's windows to where they were before it was taken. A frontier is one stamp, so what
// others have had of those windows since comes again too.
func (f *feedProgress) rewindTo(span recordSpan) {
	for w := range span.Windows.All() {
		f.Done[w] = min(f.Done[w], span.Wanted.Done[w])
	}
	for _, then := range span.Wanted.Quarantine {
		wasTaken := then.Phase == frontier.Replaying && span.Windows.Has(then.Window)
		current := f.FindQuarantined(then.Position)
		quarantinedAgain := current != nil && current.Phase != frontier.Replaying
		if wasTaken && !quarantinedAgain {
			f.AddToQuarantine(then)
		}
	}
}

// outdatePages keeps the pages that are out from acknowledging a span that has come back.
//
// The Pipe takes records 1 to 4 of a window, a member is granted 5 and 6, and the Pipe is dropped. The member's
// ack would move the frontier past 1 to 4, so its grants get new numbers. It is still at work on those keys, so it
// keeps the windows until its lease ends. It cannot acknowledge, through no fault of the records.
func (s *subscription) outdatePages(span recordSpan, by rules) {
	overlaps := func(g grant) bool { return g.overlaps(span.Feed, span.Windows) }
	// Every replica must give out the numbers in the same order.
	for _, work := range slices.SortedFunc(maps.Keys(s.Leases), catalog.CompareIDs) {
		l := s.Leases[work]
		switch {
		case by < renumberOnDetach:
			l.Grants = slices.DeleteFunc(l.Grants, overlaps)
		case slices.ContainsFunc(l.Grants, overlaps):
			s.renumber(l)
			l.AttemptWaived = true
		}
	}
}

func errSuperseded() error {
	return api.Errorf(api.StaleEpoch, "the Pipe has been taken over by another worker, or dropped").
		WithRemedy("see where it runs with SHOW PIPES")
}
