package host

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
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
	// A copy that no call is using waits for linger before it reads on, so that a lone
	// mutation is read back at once by one copy and not by three.
	linger = 25 * time.Millisecond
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
	r.publish(func(s *status) { s.audited = true })
	backoff := retry.Policy{MinPause: minPause, MaxPause: maxPause}.Backoff()
	for {
		before := r.status().state.Position
		err := r.attempt()
		if r.ctx.Err() != nil {
			return
		}
		if r.status().state.Position != before {
			backoff.Reset()
		}
		if err != nil && !r.pause(backoff.Next()) {
			return
		}
	}
}

// pause waits for the given length, or less if a caller is waiting for the copy.
func (r *replica) pause(length time.Duration) bool {
	select {
	case <-r.recheck:
		return process.Sleep(r.ctx, minPause)
	case <-r.ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// attempt goes on until something fails. It returns nil if that has been mended.
func (r *replica) attempt() error {
	if !r.generation.Pinned {
		return r.reportProblem(r.pin())
	}
	if err := r.upgrade(); err != nil {
		return r.reportProblem(err)
	}
	if r.status().diverged() {
		return r.replaceDiverged()
	}
	err := r.follow()
	if errors.Is(err, errDiverged) {
		return nil
	}
	if r.wantsFurthest.Swap(false) && r.refill() {
		return nil
	}
	if !errors.Is(err, api.CursorExpired) && !errors.Is(err, api.NotFound) {
		return r.reportProblem(err)
	}
	// What the Feed no longer holds, a peer may.
	if r.refill() {
		return nil
	}
	if errors.Is(err, api.NotFound) {
		if err := r.advanceWithoutFeed(); err != nil {
			return r.reportProblem(err)
		}
		return r.reportProblem(api.Errorf(api.SourceLost, "its Feed has been dropped, so it takes no more records").
			WithRemedy("drop it once it is not needed"))
	}
	if row, _ := r.host.state().Rowset(r.row.ID); row.Building.Number == r.generation.Number {
		return r.reportProblem(r.pin())
	}
	return r.reportProblem(errGap(r.row.Manual))
}

// advanceWithoutFeed does what has fallen due since the Feed was dropped. No record can come between those changes any
// more, so copies make the same ones, whenever each does.
func (r *replica) advanceWithoutFeed() error {
	state := r.host.state()
	if !state.IsDropped(r.row.Feed) {
		return nil
	}
	row, _ := state.Rowset(r.row.ID)
	return r.advance(r.status().clock.now(), plansOf(row))
}

func errGap(manual bool) error {
	if manual {
		return api.Errorf(api.Damaged,
			"its journal has been trimmed past this copy, and no index node that answers has a later one").
			WithRemedy("bring back an index node that held it")
	}
	return api.Errorf(api.SourceLost,
		"records of its Feed expired before this copy had read them, and no index node that answers has a later one").
		WithRemedy("bring back an index node that held it, " +
			"or REBUILD it with FORCE to go on without the expired records")
}

// reportProblem shows why the copy is not following, and returns err.
func (r *replica) reportProblem(err error) error {
	if err == nil || r.ctx.Err() != nil {
		return err
	}
	problem := api.AsError(err)
	_, missing := r.host.state().FeedByID(r.row.Feed)
	feedDropped := missing != nil
	r.publish(func(s *status) {
		if s.diverged() {
			return // that is the problem to show
		}
		if s.problem == nil || s.problem.Code != problem.Code {
			row, _ := r.host.state().Rowset(r.row.ID)
			r.host.Log.Warn("a copy cannot follow its Feed",
				"name", row.Name, "generation", r.generation.Number, "error", err)
		}
		s.problem = problem
		// A dropped Feed has nothing more to give, so the copy is not behind it.
		s.targetKnown = feedDropped
		if feedDropped {
			s.target = s.reached
		}
	})
	return err
}

// follow applies the Feed's records as they come, until something fails.
func (r *replica) follow() error {
	horizon, err := r.host.router.Horizon(r.ctx, r.row.Feed)
	if err != nil {
		return err
	}
	// Copying rows is less work than computing them, and needs no history.
	isEmpty := r.status().state.Sequence == r.generation.Base
	if isEmpty && horizon.Through > r.generation.After && r.refill() {
		// The snapshot may be past the Horizon, and a Digest would then be of the wrong stamp.
		horizon, err = r.host.router.Horizon(r.ctx, r.row.Feed)
		if err != nil {
			return err
		}
	}
	for !r.status().diverged() {
		if err := r.readThrough(horizon); err != nil {
			return err
		}
		if err := r.pursueAlteration(); err != nil {
			return err
		}
		r.lingerIfUnused()
		horizon, err = r.await(horizon)
		if err != nil {
			return err
		}
	}
	return errDiverged
}

func (r *replica) lingerIfUnused() {
	if r.waiters.Load() > 0 {
		return
	}
	select {
	case <-r.waiterCame:
	case <-r.ctx.Done():
	case <-time.After(linger):
	}
}

// use keeps the follower from lingering until done is called.
func (r *replica) use() (done func()) {
	r.waiters.Add(1)
	signal(r.waiterCame)
	return func() { r.waiters.Add(-1) }
}

// readThrough applies every record that the Horizon covers.
func (r *replica) readThrough(horizon feeds.Horizon) error {
	// This comes after the Horizon was had, so nothing that was written after a revocation is applied.
	if err := r.host.checkOwner(r.row.ID); err != nil {
		return err
	}
	plans, err := r.plans()
	if err != nil {
		return err
	}
	if err := r.yieldIfLate(plans); err != nil {
		return err
	}
	began := time.Now()
	after := r.aimAt(horizon)
	// From the zero Position a read would begin wherever the Feed now does, and hide a gap.
	after.Stamp = max(after.Stamp, 1)
	if after.Stamp < horizon.Expired {
		return api.CursorExpired
	}
	lease := r.host.budgets.following.Lease(r.row.ID)
	defer lease.Release()
	for records, err := range r.host.router.Read(memory.With(r.ctx, lease), horizon, feeds.Query{After: after}) {
		span := r.traceApply(records)
		for from := 0; err == nil && from < records.Len(); {
			from, err = r.apply(records, from, plans)
		}
		span.End(err)
		if err != nil {
			return err
		}
	}
	if err := r.advance(horizon.Through, plans); err != nil {
		return err
	}
	finished := !r.status().built && mayReplaceActive(horizon.Through, r.activeReach(), time.Since(began))
	r.publish(func(s *status) {
		s.noteProgress(horizon.Through)
		s.built = s.built || finished
		s.digests.noteEnd(s.state.Head, horizon.Through)
	})
	if finished {
		r.host.wakeUpkeep()
	}
	return nil
}

// aimAt notes where the Feed ends, and returns where the copy is. Nobody waits for this, so it wakes nobody.
func (r *replica) aimAt(horizon feeds.Horizon) order.Position {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.latest.targetKnown {
		r.latest.target = 0 // RECOVER FEED may have cut the Feed back
	}
	r.latest.target = max(r.latest.target, horizon.Through)
	r.latest.expired = max(r.latest.expired, horizon.Expired)
	r.latest.targetKnown = true
	return r.latest.state.Position
}

// activeReach is how far this node's copy of the generation that is served has read, or zero.
func (r *replica) activeReach() order.Stamp {
	row, _ := r.host.state().Rowset(r.row.ID)
	if active := r.host.find(row.CopyID(row.Active)); active != nil {
		return active.status().reached
	}
	return 0
}

// apply takes records from the given one on, until it is time to save, and returns the next.
func (r *replica) apply(records batch.Stamped, from int, plans []engine.Plan) (next int, err error) {
	next = from
	err = r.change(plans, func(state *engine.State, digests *digestLog) error {
		position := records.Position(next)
		if state.Owes(position.Stamp) {
			digests.leaveEnd()
			return state.Advance(position.Stamp)
		}
		digests.beforeRecord(&state.Head, position.Stamp)
		next++
		return state.Apply(position, records.Content(next-1))
	}, func(*engine.State) bool { return next == records.Len() })
	return next, err
}

// advance does all that is owed through a time. The copy must have every record up to it.
func (r *replica) advance(through order.Stamp, plans []engine.Plan) error {
	step := func(state *engine.State, digests *digestLog) error {
		digests.leaveEnd()
		return state.Advance(through)
	}
	done := func(state *engine.State) bool { return !state.Owes(through) }
	for !done(r.expecting(plans)) {
		if err := cmp.Or(r.ctx.Err(), r.change(plans, step, done)); err != nil {
			return err
		}
	}
	return nil
}

// expecting is the copy's Head with its Plans. It can say what it owes, but has no rows.
func (r *replica) expecting(plans []engine.Plan) *engine.State {
	state := r.status().state.On(nil)
	state.Expect(plans...)
	return state
}

// maxChangeTime bounds how long a change keeps the copy from being saved, when its steps read much and write little.
const maxChangeTime = time.Second

// change takes steps until it is done or it is time to save, and then publishes what they have made.
func (r *replica) change(
	plans []engine.Plan, step func(*engine.State, *digestLog) error, done func(*engine.State) bool,
) error {
	if full(r.status().state) || !r.hasRoomForPending() {
		if err := r.save(); err != nil {
			return err
		}
	}
	r.writing.Lock()
	defer r.writing.Unlock()
	var changed *engine.State
	var digests digestLog
	err := r.read(r.ctx, func(state *engine.State, st status) error {
		state = state.Fork()
		state.Expect(plans...)
		digests = st.digests
		for began := time.Now(); !done(state); {
			if err := step(state, &digests); err != nil {
				return err
			}
			if full(state) || state.Rework != nil && time.Since(began) > maxChangeTime {
				break
			}
		}
		changed = state.Freeze()
		return nil
	})
	if err != nil {
		return err
	}
	reached := changed.Position.Stamp
	if !r.row.Manual {
		reached-- // another range may have a record with the same stamp
	}
	r.publish(func(s *status) {
		if changed.Position != s.state.Position {
			s.noteProgress(reached)
		}
		s.state = changed
		s.digests = digests
	})
	return nil
}

// full reports whether so much is pending that it must be saved before more is applied.
func full(state *engine.State) bool {
	changes, bytes := state.PendingSize()
	return changes >= maxPendingChanges || bytes >= maxPendingBytes
}

// await returns a later Horizon, or at least a newly confirmed one. If something falls due before a record comes, it
// closes the present time, so that no record can later turn up before it.
func (r *replica) await(horizon feeds.Horizon) (feeds.Horizon, error) {
	row, _ := r.host.state().Rowset(r.row.ID)
	due := r.expecting(plansOf(row)).NextDue()
	waiting, cancel := context.WithTimeout(r.ctx, r.status().clock.patience(due))
	defer cancel()
	go func() {
		select {
		case <-r.recheck:
			cancel()
		case <-waiting.Done():
		}
	}()
	horizon, err := r.host.router.Await(waiting, horizon)
	if err == nil || waiting.Err() == nil {
		return horizon, err
	}
	if due == 0 {
		return r.host.router.Horizon(r.ctx, r.row.Feed)
	}
	now, err := r.readClock()
	switch {
	case err != nil:
		return horizon, err
	case now < due:
		return r.host.router.Horizon(r.ctx, r.row.Feed)
	}
	return r.host.router.HorizonAt(r.ctx, r.row.Feed, now)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
