package placement

import (
	"maps"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

const (
	// liveFor is how long a node counts as live after it has answered.
	liveFor = 3 * time.Second
	// An owner reports traffic each time that it is asked, so after quietAfter
	// without a report there is none.
	quietAfter = 2500 * time.Millisecond
	// unknownFor is how long the report on a range that has no row is kept.
	unknownFor = 5 * time.Minute
	// A range is cold below 1/coldRatio of the load at which it would split.
	coldRatio = 16
	// minHotRecords a second make a key worth calling hot, after hotAfter.
	minHotRecords = 50
	hotAfter      = 2 * time.Second
)

// Node is what a storage node has said of itself.
type Node struct {
	HeardAt time.Time
	// Clock is the time by which it stamped records then.
	Clock                order.Stamp
	DiskBytes, FreeBytes uint64
}

// rangeStats is the latest report on a range, and what has been noticed over time.
type rangeStats struct {
	storagerpc.RangeLoad
	// load is in bytes a second, as measured at measuredAt.
	load       uint64
	measuredAt time.Time
	// busySince and hotSince are zero unless the range is busy, or has a hot key.
	busySince, hotSince time.Time
	// heardAt is when it was last reported.
	heardAt time.Time
	// warmAt is when it was last not cold.
	warmAt time.Time
	// total adds up all of its traffic.
	total controlrpc.Appended
}

// RecordLoads takes a node's answer, which covers the time since its last.
func (p *Planner) RecordLoads(store catalog.StoreID, node Node, loads []storagerpc.RangeLoad) {
	now := node.HeardAt
	period := max(now.Sub(p.nodes[store].HeardAt), time.Millisecond)
	if len(loads) > 0 || !p.live(store, now) {
		p.idle = idlePeriod{}
	}
	p.nodes[store] = node
	for _, load := range loads {
		s, known := p.ranges[load.Range]
		if !known {
			s = &rangeStats{warmAt: now}
			p.ranges[load.Range] = s
		}
		s.heardAt = now
		if load.Epoch >= s.Epoch {
			s.take(load, p.Policy, period, now)
		}
	}
}

func (s *rangeStats) take(load storagerpc.RangeLoad, policy Policy, period time.Duration, now time.Time) {
	traffic := load.Traffic
	perSecond := func(n uint64) uint64 { return uint64(float64(n) / period.Seconds()) }
	if now.Sub(s.measuredAt) > quietAfter {
		s.busySince = time.Time{}
		s.hotSince = time.Time{}
	}
	s.load = perSecond(traffic.Bytes + storagerpc.RecordCost*traffic.Records)
	s.measuredAt = now
	s.total = s.total.Plus(controlrpc.Appended{
		Records: traffic.Records, Bytes: traffic.Bytes, Copying: load.Replicated,
	})
	s.busySince = since(s.busySince, s.load >= policy.SplitBytesPerSecond, now)
	s.hotSince = since(s.hotSince, traffic.Hot.Share > 0 && perSecond(traffic.Records) >= minHotRecords, now)
	if s.load >= policy.SplitBytesPerSecond/coldRatio {
		s.warmAt = now
	}
	s.RangeLoad = load
}

func since(start time.Time, holds bool, now time.Time) time.Time {
	switch {
	case !holds:
		return time.Time{}
	case start.IsZero():
		return now
	}
	return start
}

func (s *rangeStats) current(now time.Time) bool { return now.Sub(s.measuredAt) <= quietAfter }

// agreesOnEnd reports whether storage and the catalog agree on whether the range has been split or merged.
func (s *rangeStats) agreesOnEnd(row catalog.Range) bool {
	return (s.Successors != nil) == (row.End != nil)
}

// lasted reports whether something has held from start until now, for at least d.
func (s *rangeStats) lasted(start time.Time, d time.Duration, now time.Time) bool {
	return s.current(now) && !start.IsZero() && s.measuredAt.Sub(start) >= d
}

func (p *Planner) live(store catalog.StoreID, now time.Time) bool {
	return now.Sub(p.nodes[store].HeardAt) <= liveFor
}

// ingestTime is the earliest of the live nodes' clocks, or zero. Those follow their median, and
// this machine's clock, if it were fast, would have records expire early.
func (p *Planner) ingestTime(now time.Time) (earliest order.Stamp) {
	for store, node := range p.nodes {
		if p.live(store, now) && (earliest == 0 || node.Clock < earliest) {
			earliest = node.Clock
		}
	}
	return earliest
}

func (p *Planner) forgetDropped(state catalog.State, active int, now time.Time) {
	if len(p.ranges) > active {
		maps.DeleteFunc(p.ranges, func(id uuid.UUID, s *rangeStats) bool {
			row, known := state.Ranges.Get(id)
			if !known {
				// The catalog has yet to record it, or has forgotten it. If it exists, it is reported again.
				return state.Forgotten > 0 && now.Sub(s.heardAt) > unknownFor
			}
			if row.Dropped && s.total != (controlrpc.Appended{}) {
				p.expired[row.Parent] = s.total.Plus(p.expired[row.Parent])
			}
			return row.Dropped
		})
		maps.DeleteFunc(p.expired, func(id uuid.UUID, _ controlrpc.Appended) bool {
			return state.IsDropped(id)
		})
	}
}

// Traffic sums up what each Feed's ranges have taken in this term.
func (p *Planner) Traffic(state catalog.State) (traffic controlrpc.FeedTraffic) {
	traffic.Appended = maps.Clone(p.expired)
	traffic.Since = p.began
	for _, node := range p.nodes {
		if node.HeardAt.After(traffic.At) {
			traffic.At = node.HeardAt
		}
	}
	for id, s := range p.ranges {
		if row, known := state.Ranges.Get(id); known && s.total != (controlrpc.Appended{}) {
			traffic.Appended[row.Parent] = s.total.Plus(traffic.Appended[row.Parent])
		}
	}
	return traffic
}

// Hot lists the ranges that one key dominates.
func (p *Planner) Hot(state catalog.State, now time.Time) (hot []controlrpc.HotRange) {
	for id, s := range p.ranges {
		if !s.lasted(s.hotSince, hotAfter, now) {
			continue
		}
		if row, known := state.Ranges.Get(id); known {
			hot = append(hot, controlrpc.HotRange{Feed: row.Parent, Range: id, Span: row.Span, Traffic: s.Traffic})
		}
	}
	return hot
}
