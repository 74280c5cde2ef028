package placement

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// mergeHold is how long after a step towards a merge the balancer leaves the Feed alone.
const mergeHold = 10 * time.Second

// reshape splits a Feed's busy or large ranges, and merges its cold ones. The gap
// between the limits of the two keeps them from undoing each other.
func (r *round) reshape(feed catalog.Feed, ranges []catalog.Range) {
	if feed.Phase != catalog.Open || len(ranges) == 0 || ranges[0].Purpose != catalog.ForRecords {
		return
	}
	var last *catalog.Range
	for i, row := range ranges {
		if row.End != nil {
			continue
		}
		switch s := r.ranges[row.ID]; {
		case !r.steady(row):
			last = nil
		case s.lasted(s.busySince, r.SplitAfter, r.now):
			r.split(row, s.Traffic.Middle)
			last = nil
		case s.Bytes >= r.SplitBytes:
			r.split(row, row.Span.Middle())
			last = nil
		case r.now.Sub(s.warmAt) < r.MergeAfter:
			last = nil
		case last != nil && r.ranges[last.ID].Bytes+s.Bytes < r.SplitBytes/2:
			r.merge(*last, row)
			last = nil
		default:
			last = &ranges[i]
		}
	}
}

// split leaves a range of one window alone, so a dominant key splits nothing once it is isolated.
func (r *round) split(row catalog.Range, at order.Window) {
	if row.Span.First < row.Span.Last {
		r.taken[row.ID] = true
		r.plan.Splits = append(r.plan.Splits, Split{row, storagerpc.Split{Range: row.ID, At: at, Seed: r.seed}})
	}
}

// merge first brings the smaller neighbour to the other's nodes, a replica at a time.
func (r *round) merge(lower, upper catalog.Range) {
	r.merging[lower.Parent], r.taken[lower.ID], r.taken[upper.ID] = r.now, true, true
	if catalog.SameStores(lower.Stores, upper.Stores) {
		r.plan.Merges = append(r.plan.Merges, Merge{lower, storagerpc.Merge{Range: lower.ID, Neighbour: upper, Seed: r.seed}})
		return
	}
	stays, moves := lower, upper
	if r.ranges[upper.ID].Bytes > r.ranges[lower.ID].Bytes {
		stays, moves = upper, lower
	}
	from := moves.Stores[slices.IndexFunc(moves.Stores, func(s catalog.StoreID) bool { return !slices.Contains(stays.Stores, s) })]
	to := stays.Stores[slices.IndexFunc(stays.Stores, func(s catalog.StoreID) bool { return !slices.Contains(moves.Stores, s) })]
	if r.acceptsReplicas(to) {
		r.move(moves, from, to)
	} else {
		r.taken[lower.ID], r.taken[upper.ID] = false, false // so that they can leave that node
		delete(r.merging, lower.Parent)
	}
}

// PlanRequested takes one step towards an operator's split or merge of a whole Feed. Its
// seed tells the ranges that it has made from those that it has yet to change, so
// repeating it changes nothing twice. It reports how many of those are left.
func (p *Planner) PlanRequested(state catalog.State, wish controlrpc.ReshapeRequest, now time.Time) (plan Plan, left int) {
	r := p.newRound(state, now, wish.Seed)
	all := state.AllRangesOf(wish.Feed)
	r.record(all)
	r.pin(all)
	ranges := state.RangesOf(wish.Feed)
	ours := func(row catalog.Range) bool { return row.ID == storagerpc.SuccessorID(wish.Seed, row.Span) }
	for i := 0; i < len(ranges); i++ {
		switch row := ranges[i]; {
		case ours(row):
		case !wish.Merge && row.Span.First < row.Span.Last:
			if left++; r.steady(row) {
				r.split(row, row.Span.Middle())
			}
		case wish.Merge && i+1 < len(ranges) && !ours(ranges[i+1]):
			i, left, r.merging[wish.Feed] = i+1, left+2, now
			if r.steady(row) && r.steady(ranges[i]) {
				r.merge(row, ranges[i])
			}
		}
	}
	return r.plan, left
}

func (r *round) isMerging(feed uuid.UUID) bool {
	at, held := r.merging[feed]
	if held && r.now.Sub(at) > mergeHold {
		delete(r.merging, feed)
	}
	return held
}
