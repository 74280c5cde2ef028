package engine

import (
	"reflect"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
)

// Plan is an alteration of a Feed-sourced store. A manual store finds its alterations in its journal.
type Plan struct {
	Revision uint64
	To       mutation.Shape
	// At is the time of it, so that every copy has the same rows to bring to the Shape. One that is past it already
	// begins where it is, and notes that in LateFor.
	At order.Stamp
	// Settled says that some copy has found the outcome, which is To. No row can refuse it any more.
	Settled bool
}

// Expect has the State carry out each Plan when its time comes, unless it has done so. Plans are not saved.
func (s *State) Expect(plans ...Plan) {
	s.plans = nil
	for _, plan := range plans {
		if plan.At != 0 && !s.follows(plan) {
			s.plans = append(s.plans, plan)
		}
	}
}

func (s *State) follows(plan Plan) bool {
	if s.Revision != plan.Revision {
		return s.Revision > plan.Revision
	}
	return !plan.Settled || s.Rework == nil && reflect.DeepEqual(normal(*s.shape()), normal(plan.To))
}

// normal spells a Shape without keys in one way.
func normal(shape mutation.Shape) mutation.Shape {
	if len(shape.Keys) == 0 {
		shape.Keys = nil
	}
	return shape
}

func (s *State) beginPlan() {
	plan := s.plans[0]
	s.plans = s.plans[1:]
	if !s.follows(plan) {
		if s.isPast(plan) || s.Revision == plan.Revision {
			s.LateFor = plan.Revision
		}
		s.Revision, s.Refusal = plan.Revision, ""
		s.Clock = max(s.Clock, plan.At)
		s.beginRework(plan.To, !plan.Settled)
	}
}

// isPast reports whether something has happened to the rows that should have come after the Plan.
func (h Head) isPast(plan Plan) bool { return h.Position.Stamp >= plan.At || h.Clock > plan.At }

// Missed is the number of an alteration that has yet to begin though its time has passed, or zero.
func (s *State) Missed() uint64 {
	for _, plan := range s.plans {
		if plan.Revision > s.Revision && s.isPast(plan) {
			return plan.Revision
		}
	}
	return 0
}

// Reflects reports whether the rows have been through the alteration with that number.
func (h Head) Reflects(revision uint64) bool {
	return h.Revision > revision || h.Revision == revision && h.Rework == nil
}
