package host

import (
	"context"
	"errors"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
)

const (
	// After a failure the follower pauses, for twice as long each time.
	minPause = 50 * time.Millisecond
	maxPause = 2 * time.Second
	// recheckInterval bounds how long a follower trusts an owner's silence.
	recheckInterval = 30 * time.Second
	// A copy that no call is using lets records gather for gatherFor, so that a lone
	// mutation is read back at once by one copy and not by three.
	gatherFor = 25 * time.Millisecond
	// A copy saves early once this much is pending. Until then a row that is written
	// again costs the disk nothing.
	maxPendingBytes   = 24 << 20
	maxPendingChanges = 1 << 16
)

// run follows the Feed until the replica is stopped.
func (r *replica) run() {
	defer r.close()
	if r.audit() != nil {
		return
	}
	r.show(func(s *standing) { s.audited = true })
	backoff := retry.Policy{MinPause: minPause, MaxPause: maxPause}.Backoff()
	for {
		before := r.standing().state.Position
		err := r.attempt()
		if r.ctx.Err() != nil {
			return
		}
		if r.standing().state.Position != before {
			backoff.Reset()
		}
		if err != nil && !r.rest(backoff.Next()) {
			return
		}
	}
}

// rest waits out a pause, or less if a caller is waiting for the copy.
func (r *replica) rest(pause time.Duration) bool {
	select {
	case <-r.nudged:
		return process.Sleep(r.ctx, minPause)
	case <-r.ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

// attempt goes on until something fails. It returns nil if that has been mended.
func (r *replica) attempt() error {
	if !r.generation.Pinned {
		return r.stall(r.pin())
	}
	err := r.follow()
	if r.leveling.Swap(false) && r.refill() {
		return nil
	}
	if !errors.Is(err, api.CursorExpired) && !errors.Is(err, api.NotFound) {
		return r.stall(err)
	}
	// What the Feed no longer holds, a peer may.
	if r.refill() {
		return nil
	}
	if errors.Is(err, api.NotFound) {
		return r.stall(api.Errorf(api.SourceLost, "its Feed has been dropped, so its rows no longer change").WithRemedy("drop it once it is not needed"))
	}
	if row, _ := r.host.state().Rowset(r.row.ID); row.Building.Number == r.generation.Number {
		return r.stall(r.pin())
	}
	return r.stall(errGap(r.row.Manual))
}

func errGap(manual bool) error {
	if manual {
		return api.Errorf(api.Damaged, "its journal has been trimmed past this copy, and no index node that answers has a later one").
			WithRemedy("bring back an index node that held it")
	}
	return api.Errorf(api.SourceLost, "records of its Feed expired before this copy had read them, and no index node that answers has a later one").
		WithRemedy("bring back an index node that held it, or REBUILD it with FORCE to go on without the expired records")
}

// stall shows why the copy is not following, and returns err.
func (r *replica) stall(err error) error {
	if err == nil || r.ctx.Err() != nil {
		return err
	}
	problem := api.AsError(err)
	_, gone := r.host.state().FeedByID(r.row.Feed)
	r.show(func(s *standing) {
		if s.problem == nil || s.problem.Code != problem.Code {
			row, _ := r.host.state().Rowset(r.row.ID)
			r.host.Log.Warn("a copy cannot follow its Feed", "name", row.Name, "generation", r.generation.Number, "error", err)
		}
		if s.problem, s.current = problem, gone != nil; gone != nil {
			s.target = s.reached
		}
	})
	return err
}

func (r *replica) follow() error {
	horizon, err := r.host.router.Horizon(r.ctx, r.row.Feed)
	// Copying rows is less work than computing them, and needs no history.
	if err == nil && horizon.Through > r.generation.After && r.standing().state.Sequence == r.generation.Base {
		r.refill()
	}
	for err == nil {
		if err = r.readThrough(horizon); err == nil {
			r.gather()
			horizon, err = r.await(horizon)
		}
	}
	return err
}

func (r *replica) gather() {
	if r.users.Load() > 0 {
		return
	}
	select {
	case <-r.used:
	case <-r.ctx.Done():
	case <-time.After(gatherFor):
	}
}

// use keeps the follower from gathering until done is called.
func (r *replica) use() (done func()) {
	r.users.Add(1)
	signal(r.used)
	return func() { r.users.Add(-1) }
}

func (r *replica) readThrough(horizon feeds.Horizon) error {
	began := time.Now()
	r.mu.Lock()
	if !r.now.current {
		r.now.target = 0 // RECOVER FEED may have cut the Feed back
	}
	r.now.target, r.now.expired, r.now.current = max(r.now.target, horizon.Through), max(r.now.expired, horizon.Expired), true // which no one waits for
	after := r.now.state.Position
	r.mu.Unlock()
	// From the zero Position a read would begin wherever the Feed now does, and hide a gap.
	if after.Stamp = max(after.Stamp, 1); after.Stamp < horizon.Expired {
		return api.CursorExpired
	}
	for records, err := range r.host.router.Read(r.ctx, horizon, feeds.Query{After: after}) {
		span := r.traceApply(records)
		for from := 0; err == nil && from < records.Len(); {
			from, err = r.apply(records, from)
		}
		if span.End(err); err != nil {
			return err
		}
	}
	finished := !r.standing().built && level(horizon.Through, r.activeReach(), time.Since(began))
	r.show(func(s *standing) {
		s.reached, s.built, s.problem = max(s.reached, horizon.Through), s.built || finished, nil
	})
	if finished {
		r.host.hurry()
	}
	return nil
}

// activeReach is how far this node's copy of the generation that is served has read, or zero.
func (r *replica) activeReach() order.Stamp {
	row, _ := r.host.state().Rowset(r.row.ID)
	if active := r.host.find(row.CopyID(row.Active)); active != nil {
		return active.standing().reached
	}
	return 0
}

// apply takes records from the given one on, until it is time to save, and returns the next.
func (r *replica) apply(records batch.Stamped, from int) (next int, err error) {
	if full(r.standing().state) {
		if err := r.save(); err != nil {
			return from, err
		}
	}
	r.writing.Lock()
	defer r.writing.Unlock()
	var applied *engine.State
	err = r.read(r.ctx, func(state *engine.State, _ standing) error {
		state = state.Fork()
		for next = from; next < records.Len() && (next == from || !full(state)); next++ {
			if err := state.Apply(records.Position(next), records.Content(next)); err != nil {
				return err
			}
		}
		applied = state.Freeze()
		return nil
	})
	if err != nil {
		return from, err
	}
	reached := applied.Position.Stamp
	if !r.row.Manual {
		reached-- // another range may have a record with the same stamp
	}
	r.show(func(s *standing) { s.state, s.reached, s.problem = applied, max(s.reached, reached), nil })
	return next, nil
}

func full(state *engine.State) bool {
	changes, bytes := state.PendingSize()
	return changes >= maxPendingChanges || bytes >= maxPendingBytes
}

// await returns a later Horizon, or at least a newly confirmed one.
func (r *replica) await(horizon feeds.Horizon) (feeds.Horizon, error) {
	waiting, cancel := context.WithTimeout(r.ctx, recheckInterval)
	defer cancel()
	go func() {
		select {
		case <-r.nudged:
			cancel()
		case <-waiting.Done():
		}
	}()
	horizon, err := r.host.router.Await(waiting, horizon)
	if err != nil && waiting.Err() != nil {
		return r.host.router.Horizon(r.ctx, r.row.Feed)
	}
	return horizon, err
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
