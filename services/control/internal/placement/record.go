package placement

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

// record brings the catalog level with what storage has done to one Feed's ranges.
func (r *round) record(ranges []catalog.Range) {
	for _, row := range ranges {
		switch s := r.ranges[row.ID]; {
		case s == nil || r.taken[row.ID] || r.full():
		case s.Successors != nil && row.End == nil:
			r.recordEnd(s.Successors[0])
		case s.Settled > row.Generation:
			r.step(row, catalog.Step{Adopt: &catalog.OwnerPlacement{Generation: s.Settled, Stores: s.Voters}})
		case s.Settled == row.Generation && row.Leaving != nil:
			r.step(row, catalog.Step{Settled: true, Held: catalog.Amount{Records: s.Records, Bytes: s.Bytes}})
		}
	}
}

// recordEnd ends all of a successor's parents at once, so that the catalog never
// has two ranges for one window.
func (r *round) recordEnd(successor catalog.Range) {
	for _, id := range successor.Parents {
		if s := r.ranges[id]; s == nil || s.Successors == nil {
			return
		}
	}
	for _, id := range successor.Parents {
		row, _ := r.state.Ranges.Get(id)
		s := r.ranges[id]
		end := catalog.RangeEnd{Index: s.Head.Index, Last: s.Head.Last}
		r.step(row, catalog.Step{Ended: &catalog.Succession{RangeEnd: end, Successors: s.Successors}})
	}
}

// steady reports whether a range has an owner, and is neither moving nor ending.
func (r *round) steady(row catalog.Range) bool {
	s := r.ranges[row.ID]
	if s == nil || r.taken[row.ID] {
		return false
	}
	moving := row.Leaving != nil || s.Settled != row.Generation
	return !moving && s.agreesOnEnd(row)
}

// pin keeps ranges where they are while others need them there: the two sides of
// an offer to merge, and the parents of a range that has yet to start.
func (r *round) pin(ranges []catalog.Range) {
	for _, row := range ranges {
		if s := r.ranges[row.ID]; s == nil {
			for _, parent := range row.Parents {
				r.taken[parent] = true
			}
		} else if s.Awaits != uuid.Nil {
			r.taken[row.ID] = true
			r.taken[s.Awaits] = true
		}
	}
}
