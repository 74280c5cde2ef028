package catalog

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/order"
)

// StoreID names one data directory. It is made with the directory, so a wiped
// node is a new store.
type StoreID = uuid.UUID

// Copies is how many replicas a range has.
const Copies = 3

// Range is an Active Range's row.
type Range struct {
	Meta
	Span order.Span `json:"span"`
	// Founders were the voters of the range's empty log. They never change.
	Founders []StoreID `json:"founders"`
	// Stores should hold the replicas, and the first of them should own. The
	// range's owner changes the group's membership until it agrees.
	Stores []StoreID `json:"stores"`
}

func (s *State) putRange(r Range) { put(s, &s.Ranges, r) }

// RangesOf lists a Feed's ranges in window order. It is empty for a dropped Feed.
func (s State) RangesOf(feed uuid.UUID) []Range {
	return slices.SortedFunc(s.Ranges.Under(feed), func(a, b Range) int { return int(a.Span.First) - int(b.Span.First) })
}

// Arrangement is a change that control makes to ranges of its own accord.
type Arrangement struct{}

// Arrange returns the State after an Arrangement.
func Arrange(s State, _ Arrangement) State { return s }
