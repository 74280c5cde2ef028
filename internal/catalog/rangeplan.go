package catalog

import (
	"slices"

	"github.com/google/uuid"
)

// RangePlan is the changes that control makes to ranges of its own accord.
type RangePlan struct {
	Now   int64  `json:"now_ns"`
	Steps []Step `json:"steps"`
}

// Step changes one range. One of the fields after Seen is set.
type Step struct {
	Range uuid.UUID `json:"range"`
	// Seen is the row's Change that the Step was planned on. If the row has
	// changed since, the Step is void.
	Seen Change `json:"seen"`

	// Stores moves replicas or, if only the order is new, ownership.
	Stores []StoreID `json:"stores,omitempty"`
	// Settled says that the range has logged its Generation, so the Leaving may go.
	// Held goes with it, and is what the range holds.
	Settled bool   `json:"settled,omitempty"`
	Held    Amount `json:"held,omitzero"`
	// Ended records a split or a merge that storage has carried out.
	Ended *Succession `json:"ended,omitempty"`
	// Expired drops a range that has ended and has no record left.
	Expired bool `json:"expired,omitempty"`
	// Adopt takes over a placement that storage has and a recovered catalog has lost.
	Adopt *OwnerPlacement `json:"adopt,omitempty"`
}

// Succession is how a range has ended, and who carries on.
type Succession struct {
	RangeEnd
	Successors []Range `json:"successors"`
}

// OwnerPlacement is a range's placement as its owner knows it.
type OwnerPlacement struct {
	Generation Generation `json:"generation"`
	Stores     []StoreID  `json:"stores"`
}

// ApplyRangePlan returns the State after an Arrangement. It is no command, so the
// Revision stays.
func ApplyRangePlan(s State, a RangePlan) State {
	for _, step := range a.Steps {
		r, _ := s.Ranges.Get(step.Range)
		switch {
		case r.Dropped || r.ID != step.Range:
			continue
		case step.Ended != nil && r.End == nil:
			// This one is a fact, whatever else has happened to the row.
			r.End = &step.Ended.RangeEnd
			s.addSuccessors(step.Ended.Successors, a.Now)
		case r.Change != step.Seen:
			continue
		case step.Stores != nil && s.mayPlace(r, step.Stores):
			r = r.placedOn(step.Stores)
		case step.Settled:
			r.Leaving = nil
			r.Moved.Records += step.Held.Records
			r.Moved.Bytes += step.Held.Bytes
		case step.Expired && r.End != nil:
			r.Dropped = true
		case step.Adopt != nil:
			r = r.placedOn(step.Adopt.Stores)
			r.Generation = step.Adopt.Generation + 1
		default:
			continue
		}
		s.putRange(r)
	}
	return s
}

func (s *State) addSuccessors(successors []Range, now int64) {
	for _, r := range successors {
		if _, known := s.Ranges.Get(r.ID); !known {
			r.CreatedAt = now
			s.putRange(s.withReplacementStores(r))
		}
	}
}

// mayPlace checks a move again, since a node may have changed after it was planned.
func (s State) mayPlace(r Range, stores []StoreID) bool {
	newcomers := slices.DeleteFunc(slices.Clone(stores), func(store StoreID) bool {
		return slices.Contains(r.Stores, store)
	})
	return len(stores) == Copies && s.acceptsPlacement([][]StoreID{newcomers})
}
