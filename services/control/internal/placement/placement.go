// Package placement decides what shape each Feed has and where its ranges live.
//
// A Planner takes the catalog and what the storage nodes report, and says what
// should happen next. It remembers nothing that a new leader cannot learn again
// from them, and each step is safe to repeat or to leave undone, so the death of
// any participant costs only time.
//
// The package touches no clock, disk or socket.
package placement

import (
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// Policy says when ranges change.
type Policy struct {
	// A range splits after taking SplitBytesPerSecond for SplitAfter, or once it
	// holds SplitBytes, which keeps it small enough to move.
	SplitBytesPerSecond, SplitBytes uint64
	SplitAfter                      time.Duration
	// Neighbours merge after MergeAfter far below both limits.
	MergeAfter time.Duration
	// A node's replicas are rebuilt elsewhere after DeadAfter of silence.
	DeadAfter time.Duration
}

// DefaultPolicy suits a real Riverbed.
func DefaultPolicy() Policy {
	return Policy{
		SplitBytesPerSecond: 64 << 20,
		SplitBytes:          8 << 30,
		SplitAfter:          30 * time.Second,
		MergeAfter:          10 * time.Minute,
		DeadAfter:           5 * time.Minute,
	}
}

// Plan is what to do next.
type Plan struct {
	Steps    []catalog.Step
	Splits   []Split
	Merges   []Merge
	Expiries []Expiry
}

// Split is a call to make on a range's owner.
type Split struct {
	On catalog.Range
	storagerpc.Split
}

// Merge is a call to make on a range's owner.
type Merge struct {
	On catalog.Range
	storagerpc.Merge
}

// Expiry asks for a Feed's records to go: those through a stamp, and those beyond
// its newest MaxBytes. Either may be zero.
type Expiry struct {
	Feed     uuid.UUID
	Through  order.Stamp
	MaxBytes uint64
}

// Planner belongs to one goroutine, for one term of leadership.
type Planner struct {
	Policy
	// began is when the term did. No silence counts from before it.
	began  time.Time
	nodes  map[catalog.StoreID]Node
	ranges map[uuid.UUID]*rangeStats
	// expired is, for each Feed, the traffic of its ranges that have been dropped.
	expired map[uuid.UUID]controlrpc.Appended
	// merging are Feeds that are being merged, whose ranges the balancer must not part.
	merging map[uuid.UUID]time.Time
	// idle is set while nothing is known to have changed since a Plan that was empty.
	idle idlePeriod
}

// A Plan looks at every range. When it has found nothing to do and there is no news, only
// the passing of time can change that, and the next look waits restPerRange for each.
const (
	idlePerRange = time.Millisecond
	maxIdle      = 15 * time.Second
)

type idlePeriod struct {
	version catalog.Version
	until   time.Time
}

// NewPlanner starts knowing nothing.
func NewPlanner(policy Policy, now time.Time) *Planner {
	return &Planner{
		Policy: policy, began: now, expired: map[uuid.UUID]controlrpc.Appended{},
		nodes: map[catalog.StoreID]Node{}, ranges: map[uuid.UUID]*rangeStats{}, merging: map[uuid.UUID]time.Time{},
	}
}

// maxSteps bounds one Plan, which becomes one entry of control's log.
const maxSteps = 256

// round is one look at the whole Riverbed. It changes each range at most once.
type round struct {
	*Planner
	state catalog.State
	now   time.Time
	// ingestTime is now, as storage has it.
	ingestTime order.Stamp
	// seed names the successors that the round starts.
	seed  uuid.UUID
	plan  Plan
	taken map[uuid.UUID]bool
}

func (p *Planner) newRound(state catalog.State, now time.Time, seed uuid.UUID) *round {
	return &round{
		Planner: p, state: state, now: now, ingestTime: p.ingestTime(now), seed: seed, taken: map[uuid.UUID]bool{},
	}
}

func (r *round) step(row catalog.Range, step catalog.Step) {
	step.Range = row.ID
	step.Seen = row.Change
	r.plan.Steps = append(r.plan.Steps, step)
	r.taken[row.ID] = true
}

func (r *round) full() bool { return len(r.plan.Steps) >= maxSteps }

// Plan says what to do now. seed must be new each time.
func (p *Planner) Plan(state catalog.State, now time.Time, seed uuid.UUID) Plan {
	if state.Version == p.idle.version && now.Before(p.idle.until) {
		return Plan{}
	}
	r := p.newRound(state, now, seed)
	var all []catalog.Range
	for feed := range state.Feeds.Since(0) {
		if feed.Dropped {
			continue
		}
		ranges := state.AllRangesOf(feed.ID)
		r.record(ranges)
		r.pin(ranges)
		r.retain(feed, ranges)
		r.reshape(feed, ranges)
		all = append(all, ranges...)
	}
	r.shuffleExpiries()
	r.balance(all)
	p.forgetDropped(state, len(all), now)
	if len(r.plan.Steps)+len(r.plan.Splits)+len(r.plan.Merges)+len(r.plan.Expiries) == 0 {
		p.idle = idlePeriod{state.Version, now.Add(min(time.Duration(len(all))*idlePerRange, maxIdle))}
	}
	return r.plan
}
