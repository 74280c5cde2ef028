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
	r.merging[lower.Parent] = r.now
	r.taken[lower.ID] = true
	r.taken[upper.ID] = true
	if catalog.SameStores(lower.Stores, upper.Stores) {
		call := storagerpc.Merge{Range: lower.ID, Neighbour: upper, Seed: r.seed}
		r.plan.Merges = append(r.plan.Merges, Merge{On: lower, Merge: call})
		return
	}
	stays, moves := lower, upper
	if r.ranges[upper.ID].Bytes > r.ranges[lower.ID].Bytes {
		stays, moves = upper, lower
	}
	if to := firstNotIn(stays.Stores, moves.Stores); r.acceptsReplicas(to) {
		r.move(moves, firstNotIn(moves.Stores, stays.Stores), to)
	} else {
		// The balancer must be free to take them off that node.
		r.taken[lower.ID] = false
		r.taken[upper.ID] = false
		delete(r.merging, lower.Parent)
	}
}

// PlanRequested takes one step towards an operator's split or merge of a whole Feed. Its
// seed tells the ranges that it has made from those that it has yet to change, so
// repeating it changes nothing twice. It reports how many of those are left.
func (p *Planner) PlanRequested(
	state catalog.State, request controlrpc.ReshapeRequest, now time.Time,
) (plan Plan, left int) {
	r := p.newRound(state, now, request.Seed)
	all := state.AllRangesOf(request.Feed)
	r.record(all)
	r.pin(all)
	ranges := state.RangesOf(request.Feed)
	ours := func(row catalog.Range) bool { return row.ID == storagerpc.SuccessorID(request.Seed, row.Span) }
	for i := 0; i < len(ranges); i++ {
		switch row := ranges[i]; {
		case ours(row):
		case !request.Merge && row.Span.First < row.Span.Last:
			left++
			if r.steady(row) {
				r.split(row, row.Span.Middle())
			}
		case request.Merge && i+1 < len(ranges) && !ours(ranges[i+1]):
			i++
			left += 2
			r.merging[request.Feed] = now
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

// firstNotIn needs lists that differ.
func firstNotIn(stores, others []catalog.StoreID) catalog.StoreID {
	return stores[slices.IndexFunc(stores, func(s catalog.StoreID) bool { return !slices.Contains(others, s) })]
}
