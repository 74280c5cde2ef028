package operate

import (
	"errors"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// A stage gives its verdict on a record as an error. Nil says that the record was used. These three are no
// failures, and any other is the reason for which the record is rejected.
var (
	errFiltered = errors.New("the definition filters it out")
	errMissed   = errors.New("it found no row")
	// errDeferred ends the Step. The record will be the first of the next.
	errDeferred = errors.New("the Step has no room for it")
)

// rejects reports whether a verdict sends a record to the rejects Feed.
func rejects(verdict error) bool {
	return verdict != nil && !errors.Is(verdict, errFiltered) && !errors.Is(verdict, errMissed) &&
		!errors.Is(verdict, errDeferred)
}

// stands reports whether a verdict is a record's last, and so may leave its mark on the state.
func stands(verdict error) bool { return !rejects(verdict) && !errors.Is(verdict, errDeferred) }

// rejection is a reason with its kind. A reason without one is of a record that is unreadable.
type rejection struct {
	kind api.RejectKind
	error
}

func (r rejection) Unwrap() error { return r.error }

func late(reason error) error { return rejection{api.RejectLate, reason} }

func refused(reason error) error { return rejection{api.RejectRefused, reason} }

func kindOf(reason error) api.RejectKind {
	if r, ok := errors.AsType[rejection](reason); ok {
		return r.kind
	}
	return api.RejectUnreadable
}

// consume uses a record up. One that is retried was consumed before, and leaves the rejected instead.
func (s *Step) consume(r *Record, verdict error) {
	s.entry.Inputs++
	if r.Input.Retry == nil {
		s.entry.Reached = r.Input.Place()
		s.counts().Consumed++
	} else {
		s.unreject(r.Input)
	}
	s.account(r, verdict)
}

// account puts a record in the one class that its verdict names.
func (s *Step) account(r *Record, verdict error) {
	switch c := s.counts(); {
	case verdict == nil:
		c.Used++
		if r.Unmatched {
			c.Unmatched++
		}
	case errors.Is(verdict, errFiltered):
		c.Filtered++
	case errors.Is(verdict, errMissed):
		c.Missed++
	default:
		s.reject(r, verdict)
	}
}
