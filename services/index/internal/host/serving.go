package host

import (
	"context"
	"errors"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// startTimeout is how long a call waits for a copy that has only just been defined.
	startTimeout = 250 * time.Millisecond
	// journalTimeout is how long a call waits for a copy to reach a place in its journal.
	journalTimeout = 3 * time.Second
	// endTimeout is how long a read that is not strict waits to hear where its Feed ends.
	endTimeout = 250 * time.Millisecond
	// recheckAfter this much of a wait, the follower is made to ask storage where its Feed ends.
	recheckAfter = 100 * time.Millisecond
)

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

// wait returns the status at which done holds, or else the last before the deadline.
func (r *replica) wait(ctx context.Context, deadline time.Time, done func(status) bool) status {
	st := r.status()
	if done(st) {
		return st
	}
	defer r.use()()
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for !done(st) && !st.closed && ctx.Err() == nil {
		select {
		case <-st.changed:
		case <-ctx.Done():
		}
		st = r.status()
	}
	return st
}

// reach waits for the copy to have every record through a stamp that is known to be committed.
// It must also have been through the alteration with the given number.
func (r *replica) reach(ctx context.Context, deadline time.Time, stamp order.Stamp, altered uint64) (status, bool) {
	there := func(s status) bool { return s.ready() && s.reached >= stamp && s.state.Reflects(altered) }
	if st := r.status(); there(st) {
		return st, true
	}
	defer time.AfterFunc(recheckAfter, func() { signal(r.recheck) }).Stop()
	st := r.wait(ctx, deadline, there)
	return st, there(st) && !st.closed
}

// serving finds the copy that is to answer a call, once it is as fresh as the call needs.
func (h *Host) serving(ctx context.Context, call indexrpc.RowCall) (*replica, error) {
	row, err := h.rowset(ctx, call)
	if err != nil {
		return nil, err
	}
	if err := h.checkOwner(row.ID); err != nil {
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
// be lingering, or word of a new record may be on its way.
func (r *replica) learnEnd(ctx context.Context) {
	if st := r.status(); st.behind() || st.problem != nil {
		return
	}
	asking, cancel := context.WithTimeout(ctx, endTimeout)
	defer cancel()
	horizon, err := r.host.router.Horizon(asking, r.row.Feed)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.latest.target = max(r.latest.target, horizon.Through)
	} else if ctx.Err() == nil && !errors.Is(err, api.NotFound) {
		r.latest.targetKnown = false
		signal(r.recheck)
	}
}

// servingThrough finds the copy that is to answer a call, and waits for it to reach a stamp.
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
		timeout := startTimeout
		switch {
		case row.Manual && r.status().built:
			timeout = journalTimeout
		case call.Strict && !row.Manual:
			timeout = call.Wait
		}
		st, there := r.reach(ctx, began.Add(timeout), through, row.Alteration.Settled())
		building := generation.Number != row.Active.Number
		switch {
		case there:
			return r, nil
		case st.closed && h.ctx.Err() == nil:
			continue // a build has been pinned, or has become active
		case row.Manual || !st.usable() || !st.built && !building || !st.state.Reflects(row.Alteration.Settled()):
			return nil, h.errNotServing(row, st)
		case call.Lenient || !call.Strict && !row.IsIndex():
			return r, nil
		case !st.built && row.IsIndex():
			return nil, withProblem(api.Errorf(api.IndexNotReady, "Index %s is still building", row.Name).
				WithRemedy("ask again shortly; INSPECT INDEX shows how far it is"), st)
		}
		behind := api.Errorf(api.IndexBehind, "%s did not reach its Feed's end within %v", row.Name, call.Wait).
			WithRemedy("ask again, wait longer with wait_ms, or read without strict")
		return nil, withProblem(behind, st)
	}
}

// withProblem adds what is holding a copy up, if anything is.
func withProblem(refusal *api.Error, st status) error {
	if st.problem != nil {
		refusal.Cause += ": " + st.problem.Cause
		refusal.Remedy = st.problem.Remedy
	}
	return refusal
}

// errSourceDropped refuses a strict read. The rows may lack the Feed's last records,
// and another Feed may have its name.
func errSourceDropped(row catalog.Rowset) error {
	return api.Errorf(api.SourceLost,
		"the source Feed of %s has been dropped, so it takes no more records", row.Name).
		WithRemedy("read them without strict, or drop it and define it again on a Feed that is there")
}

func (h *Host) errNoCopy(row catalog.Rowset) error {
	return api.Errorf(api.StoreUnavailable, "the index node %s has no copy of %s", h.Name, row.Name)
}

func (h *Host) errNotServing(row catalog.Rowset, st status) error {
	refusal := api.Errorf(api.StoreUnavailable, "the copy of %s on %s has not caught up", row.Name, h.Name)
	if st.state.NeedsUpgrade() {
		refusal = api.Errorf(api.StoreUnavailable, "the copy of %s on %s is being keyed again after the upgrade",
			row.Name, h.Name).WithRemedy("ask again shortly")
	}
	return withProblem(refusal, st)
}
