package feeds

import (
	"errors"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
)

// maxLayouts bounds those that a Router keeps. Past it they are worked out afresh.
const maxLayouts = 1 << 16

// layout is a Feed's ranges: the catalog's, and those that storage has started
// since. A range that has ended names its successors, so nobody waits for control
// to hear of them. A layout is never changed.
type layout struct {
	version catalog.Version
	// unlisted holds the successions that the catalog does not have yet.
	unlisted map[uuid.UUID]catalog.Succession

	// open ranges are not known to have ended. Those of them that take appends
	// cover each window once, in order.
	open, writable []catalog.Range
	ended          []catalog.Range
	// after gives, for a successor, a stamp that all its records follow.
	after map[uuid.UUID]order.Stamp
}

func newLayout(state catalog.State, feed uuid.UUID, heard map[uuid.UUID]catalog.Succession) *layout {
	l := &layout{version: state.Version}
	ranges := state.AllRangesOf(feed)
	for i := 0; i < len(ranges); i++ {
		succession, ok := heard[ranges[i].ID]
		if !ok || ranges[i].End != nil {
			continue
		}
		if l.unlisted == nil {
			l.unlisted = map[uuid.UUID]catalog.Succession{}
		}
		l.unlisted[ranges[i].ID] = succession
		ranges[i].End = &succession.RangeEnd
		for _, successor := range succession.Successors {
			if !slices.ContainsFunc(ranges, func(r catalog.Range) bool { return r.ID == successor.ID }) {
				ranges = append(ranges, successor)
			}
		}
	}
	slices.SortStableFunc(ranges, catalog.ByWindow)
	l.sort(ranges)
	return l
}

// sort puts each range in the lists that it belongs to.
func (l *layout) sort(ranges []catalog.Range) {
	succeeded := map[uuid.UUID]bool{}
	last := map[uuid.UUID]order.Stamp{}
	for _, r := range ranges {
		for _, parent := range r.Parents {
			succeeded[parent] = true
		}
		if r.End != nil {
			l.ended = append(l.ended, r)
			last[r.ID] = r.End.Last
		}
	}
	if len(l.ended) > 0 {
		l.after = map[uuid.UUID]order.Stamp{}
	}
	for _, r := range ranges {
		for _, parent := range r.Parents {
			if last[parent] > l.after[r.ID] {
				l.after[r.ID] = last[parent]
			}
		}
		if r.End == nil {
			l.open = append(l.open, r)
		}
		// When one parent of a merge has ended, the other is bound to.
		if r.End == nil && !succeeded[r.ID] {
			l.writable = append(l.writable, r)
		}
	}
}

func (r *Router) layoutOf(feed uuid.UUID) (*layout, error) {
	state := r.catalog()
	r.mu.RLock()
	known := r.layouts[feed]
	r.mu.RUnlock()
	if known != nil && known.version == state.Version {
		return known, nil
	}
	if _, err := state.FeedByID(feed); err != nil {
		return nil, err
	}
	return r.rebuildLayout(feed, nil), nil
}

func (r *Router) rebuildLayout(feed uuid.UUID, news map[uuid.UUID]catalog.Succession) *layout {
	r.mu.Lock()
	defer r.mu.Unlock()
	heard := map[uuid.UUID]catalog.Succession{}
	if known := r.layouts[feed]; known != nil {
		maps.Copy(heard, known.unlisted)
	}
	maps.Copy(heard, news)
	if len(r.layouts) >= maxLayouts {
		clear(r.layouts)
	}
	r.layouts[feed] = newLayout(r.catalog(), feed, heard)
	return r.layouts[feed]
}

// errEnded sends a call back to the layout, which now shows who has taken over.
var errEnded = errors.New("the range has ended")

// hasEnded reports whether a call failed for that reason, and notes the successors.
func (r *Router) hasEnded(rng catalog.Range, failure error) bool {
	if redirect, ok := errors.AsType[*rpc.RedirectError](failure); ok && redirect.Ended != nil {
		r.rebuildLayout(rng.Parent, map[uuid.UUID]catalog.Succession{rng.ID: *redirect.Ended})
		return true
	}
	row, _ := r.catalog().Ranges.Get(rng.ID)
	return row.End != nil
}

// onLayout repeats an attempt for as long as ranges end under it.
func onLayout[Result any](r *Router, feed uuid.UUID, attempt func(*layout) (Result, error)) (result Result, err error) {
	for {
		l, err := r.layoutOf(feed)
		if err == nil {
			result, err = attempt(l)
		}
		if !errors.Is(err, errEnded) {
			return result, err
		}
	}
}
