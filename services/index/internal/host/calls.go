package host

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
)

const (
	// startPatience is how long a call waits for a copy that has only just been defined.
	startPatience = 250 * time.Millisecond
	// journalPatience is how long a call waits for a copy to reach a place in its journal.
	journalPatience = 3 * time.Second
	// endPatience is how long a read that is not strict waits to hear where its Feed ends.
	endPatience = 250 * time.Millisecond
	// nudgeAfter this much of a wait, the follower's own news is doubted.
	nudgeAfter = 100 * time.Millisecond
	// maxReads gather rows at once. Further ones wait their turn.
	maxReads = 16
)

// Serve answers gateways, Pipes and other index nodes on mux.
func (h *Host) Serve(mux mesh.Mux) {
	indexrpc.RowsMutate.Serve(mux, h.tracedMutate)
	indexrpc.RowsRead.Serve(mux, h.tracedRead)
	indexrpc.RowsChanges.Serve(mux, h.changes)
	indexrpc.RowsCollisions.Serve(mux, h.collisions)
	indexrpc.RowsCheckRebuild.Serve(mux, h.checkRebuild)
	indexrpc.RowsLevel.Serve(mux, func(_ context.Context, id uuid.UUID) (rpc.Nothing, error) {
		if r := h.find(id); r != nil {
			r.leveling.Store(true)
			signal(r.nudged)
		}
		return rpc.Nothing{}, nil
	})
	indexrpc.RowsReport.Serve(mux, func(_ context.Context, ids []uuid.UUID) (reports []indexrpc.CopyReport, _ error) {
		for _, id := range ids {
			if r := h.find(id); r != nil {
				reports = append(reports, r.report())
			}
		}
		return reports, nil
	})
	mux.HandleFunc("POST "+snapshotPath, h.sendSnapshot)
}

// rowset finds a row that is at least as new as the caller's.
func (h *Host) rowset(ctx context.Context, call indexrpc.RowCall) (catalog.Rowset, error) {
	if h.state().Change < call.Change {
		if err := h.Refresh(ctx); err != nil {
			return catalog.Rowset{}, err
		}
	}
	row, ok := h.state().Rowset(call.Rowset)
	switch {
	case !ok && h.state().IsDropped(call.Rowset):
		return row, api.Errorf(api.NotFound, "resource not found: the StateStore or Index has been dropped")
	case !ok:
		return row, api.Errorf(api.StoreUnavailable, "the index node %s has not heard of it yet", h.Name)
	case row.Dropped:
		return row, row.Missing()
	}
	return row, nil
}

// wait returns the standing at which done holds, or else the last before the deadline.
func (r *replica) wait(ctx context.Context, deadline time.Time, done func(standing) bool) standing {
	now := r.standing()
	if done(now) {
		return now
	}
	defer r.use()()
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for !done(now) && !now.closed && ctx.Err() == nil {
		select {
		case <-now.changed:
		case <-ctx.Done():
		}
		now = r.standing()
	}
	return now
}

// reach waits for the copy to have every record through a stamp that is known to be committed.
func (r *replica) reach(ctx context.Context, deadline time.Time, stamp order.Stamp) (standing, bool) {
	there := func(s standing) bool { return s.audited && s.built && s.reached >= stamp }
	if now := r.standing(); there(now) {
		return now, true
	}
	defer time.AfterFunc(nudgeAfter, func() { signal(r.nudged) }).Stop()
	now := r.wait(ctx, deadline, there)
	return now, there(now) && !now.closed
}

// serving finds the copy that is to answer a call, once it is as fresh as the call needs.
func (h *Host) serving(ctx context.Context, call indexrpc.RowCall) (*replica, error) {
	row, err := h.rowset(ctx, call)
	if err != nil {
		return nil, err
	}
	var through order.Stamp
	if row.Manual || call.Strict {
		// Only storage can say that nothing later has been acknowledged.
		horizon, err := h.router.Horizon(ctx, row.Feed)
		if errors.Is(err, api.NotFound) && !row.Manual {
			return nil, errSourceDropped(row)
		}
		if err != nil {
			return nil, err
		}
		through = horizon.Through
	}
	r, err := h.servingThrough(ctx, call, through)
	if err == nil && !row.Manual && !call.Strict {
		r.learnEnd(ctx)
	}
	return r, err
}

// learnEnd lets a read that does not wait say truly whether it is behind. The follower may
// be letting records gather, or its news may be on the way.
func (r *replica) learnEnd(ctx context.Context) {
	if now := r.standing(); now.behind() || now.problem != nil {
		return
	}
	asking, cancel := context.WithTimeout(ctx, endPatience)
	defer cancel()
	horizon, err := r.host.router.Horizon(asking, r.row.Feed)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.now.target = max(r.now.target, horizon.Through)
	} else if ctx.Err() == nil && !errors.Is(err, api.NotFound) {
		r.now.current = false
		signal(r.nudged)
	}
}

func (h *Host) servingThrough(ctx context.Context, call indexrpc.RowCall, through order.Stamp) (*replica, error) {
	for began := time.Now(); ; {
		row, err := h.rowset(ctx, call)
		if err != nil {
			return nil, err
		}
		generation := row.Serving(call.Newest)
		r := h.find(row.CopyID(generation))
		if r == nil {
			if later, _ := h.state().Rowset(row.ID); later.Change != row.Change {
				continue
			}
			return nil, h.errNoCopy(row)
		}
		patience := startPatience
		switch {
		case row.Manual && r.standing().built:
			patience = journalPatience
		case call.Strict && !row.Manual:
			patience = call.Wait
		}
		now, there := r.reach(ctx, began.Add(patience), through)
		building := generation.Number != row.Active.Number
		switch {
		case there:
			return r, nil
		case now.closed && h.ctx.Err() == nil:
			continue // a build has been pinned, or has become active
		case row.Manual || !now.audited || !now.built && !building:
			return nil, h.errNotServing(row, now)
		case call.Lenient || !call.Strict && !row.IsIndex():
			return r, nil
		case !now.built && row.IsIndex():
			return nil, because(api.Errorf(api.IndexNotReady, "Index %s is still building", row.Name).WithRemedy("ask again shortly; INSPECT INDEX shows how far it is"), now)
		}
		return nil, because(api.Errorf(api.IndexBehind, "%s did not reach its Feed's end within %v", row.Name, call.Wait).
			WithRemedy("ask again, wait longer with wait_ms, or read without strict"), now)
	}
}

// because adds what is holding a copy up, if anything is.
func because(refusal *api.Error, now standing) error {
	if now.problem != nil {
		refusal.Cause, refusal.Remedy = refusal.Cause+": "+now.problem.Cause, now.problem.Remedy
	}
	return refusal
}

// errSourceDropped refuses a strict read. The rows may lack the Feed's last records, and another Feed may have its name.
func errSourceDropped(row catalog.Rowset) error {
	return api.Errorf(api.SourceLost, "the source Feed of %s has been dropped, so its rows no longer change", row.Name).
		WithRemedy("read them without strict, or drop it and define it again on a Feed that is there")
}

func (h *Host) errNoCopy(row catalog.Rowset) error {
	return api.Errorf(api.StoreUnavailable, "the index node %s has no copy of %s", h.Name, row.Name)
}

func (h *Host) errNotServing(row catalog.Rowset, now standing) error {
	return because(api.Errorf(api.StoreUnavailable, "the copy of %s on %s has not caught up", row.Name, h.Name), now)
}

func (h *Host) read(ctx context.Context, q indexrpc.RowQuery) (rows indexrpc.Rows, err error) {
	r, err := h.serving(ctx, q.Call)
	if err != nil {
		return rows, err
	}
	if err := h.reading.Acquire(ctx, 1); err != nil {
		return rows, err
	}
	defer h.reading.Release(1)
	q.MaxBytes = cmp.Or(q.MaxBytes, api.MaxRowsBytes)
	err = r.read(ctx, func(state *engine.State, now standing) (err error) {
		rows.Progress = r.progress(now)
		if rows.Found, err = state.Lookup(q.Keys, q.Columns, q.MaxBytes); err == nil {
			rows.Pages, err = state.Select(q.Selections, q.Columns, q.MaxBytes)
		}
		return err
	})
	return rows, err
}

func (h *Host) changes(ctx context.Context, q indexrpc.ChangeQuery) (page api.ChangePage, err error) {
	r, err := h.serving(ctx, q.Call)
	if err != nil {
		return page, err
	}
	began, wait := time.Now(), time.Duration(q.Request.WaitMillis)*time.Millisecond
	for {
		var seen uint64
		var more bool
		err = r.read(ctx, func(state *engine.State, now standing) error {
			at, err := state.Locate(q.Request)
			if err == nil {
				page, err = state.Changes(at, int(*q.Request.Limit), q.Request.Columns)
			}
			seen, more = state.Sequence, !page.CaughtUp && at.Sequence <= state.Sequence
			page.CaughtUp = page.CaughtUp && !r.progress(now).Behind
			if len(page.Changes) == 0 && !page.CaughtUp && !more && now.problem != nil {
				return cmp.Or(err, h.errNotServing(r.row, now))
			}
			return err
		})
		if err != nil || more || len(page.Changes) > 0 {
			return page, err
		}
		if !page.CaughtUp {
			wait = max(wait, nudgeAfter) // or the caller would spin while this copy catches up
		}
		deadline := began.Add(wait)
		if now := r.wait(ctx, deadline, func(s standing) bool { return s.state.Sequence > seen }); now.state.Sequence == seen || time.Now().After(deadline) {
			return page, nil
		}
		q.Request.After = page.NextCursor
	}
}

func (h *Host) collisions(ctx context.Context, q indexrpc.CollisionQuery) (page indexrpc.CollisionPage, err error) {
	r, err := h.serving(ctx, q.Call)
	if err != nil {
		return page, err
	}
	err = r.read(ctx, func(state *engine.State, _ standing) (err error) {
		page.Total = state.Collisions
		page.Collisions, page.More, err = state.ListCollisions(q.Span, q.Limit)
		return err
	})
	return page, err
}
