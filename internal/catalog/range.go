package catalog

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

// StoreID names one data directory. It is made with the directory, so a wiped
// node is a new store.
type StoreID = uuid.UUID

// Copies is how many replicas a range has.
const Copies = 3

// Purpose says what a range's log is for.
type Purpose string

// Only ranges ForRecords split and merge.
const (
	ForRecords Purpose = ""
	ForJournal Purpose = "journal"
	// ForProgress is a system range. Its state is all that matters, so it trims its own log.
	ForProgress Purpose = "progress"
)

// Generation counts the changes to the set of stores that should hold a range.
type Generation uint64

// Range is an Active Range's row.
type Range struct {
	Meta
	Span    order.Span `json:"span"`
	Purpose Purpose    `json:"purpose,omitempty"`
	// Founders were the range's first voters. They never change.
	Founders []StoreID `json:"founders"`
	// Parents are the ranges that it took over from, in a split or a merge.
	Parents []uuid.UUID `json:"parents,omitempty"`
	// End is set once the range has successors. It stays readable until it expires.
	End *RangeEnd `json:"end,omitempty"`

	// Stores should hold the replicas, and the first of them should own. The
	// range's owner changes the group's membership until it agrees, and then logs
	// the Generation.
	Stores     []StoreID  `json:"stores"`
	Generation Generation `json:"generation,omitempty"`
	// Leaving keep their replicas until then.
	Leaving []StoreID `json:"leaving,omitempty"`
	// Moved adds up what the range held at the end of each move.
	Moved Amount `json:"moved,omitzero"`
}

// Amount is a number of records, and their bytes as stored.
type Amount struct {
	Records uint64 `json:"records"`
	Bytes   uint64 `json:"bytes"`
}

// RangeEnd is where a range's records end for good.
type RangeEnd struct {
	// Index is that of the last entry with records, or zero.
	Index uint64      `json:"index"`
	Last  order.Stamp `json:"last"`
}

// Holders are the stores that may have a replica.
func (r Range) Holders() []StoreID { return slices.Concat(r.Stores, r.Leaving) }

// Successor describes a range that takes over windows from its parents, on their voters.
func Successor(id uuid.UUID, span order.Span, voters []StoreID, parents ...Range) Range {
	successor := Range{Meta: Meta{ID: id, Parent: parents[0].Parent}, Span: span, Founders: voters, Stores: voters}
	for _, parent := range parents {
		successor.Parents = append(successor.Parents, parent.ID)
	}
	return successor
}

// placedOn returns the row with other stores, or with the same in another order.
func (r Range) placedOn(stores []StoreID) Range {
	unwanted := func(store StoreID) bool { return !slices.Contains(stores, store) }
	if slices.ContainsFunc(r.Stores, unwanted) {
		r.Generation++
		r.Leaving = slices.DeleteFunc(r.Holders(), func(store StoreID) bool { return !unwanted(store) })
	}
	r.Stores = stores
	return r
}

func (s *State) putRange(r Range) { put(s, &s.Ranges, r) }

// RangesOf lists the ranges that take a Feed's appends, in window order. It is
// empty for a dropped Feed.
func (s State) RangesOf(feed uuid.UUID) []Range {
	return slices.DeleteFunc(s.AllRangesOf(feed), func(r Range) bool { return r.End != nil })
}

// AllRangesOf is RangesOf with the ranges that have ended too.
func (s State) AllRangesOf(feed uuid.UUID) []Range {
	return slices.SortedStableFunc(s.Ranges.Under(feed), ByWindow)
}

// ByWindow orders ranges by their first key windows.
func ByWindow(a, b Range) int { return int(a.Span.First) - int(b.Span.First) }

// SameStores reports whether two lists hold the same stores, in any order.
func SameStores(a, b []StoreID) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(store StoreID) bool { return !slices.Contains(b, store) })
}

// CompareIDs gives ids an order, for whatever must not depend on that of a map.
func CompareIDs(a, b uuid.UUID) int { return slices.Compare(a[:], b[:]) }
