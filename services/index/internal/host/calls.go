package host

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
)

// Serve answers gateways, Pipes and other index nodes on mux.
func (h *Host) Serve(mux mesh.Mux) {
	indexrpc.RowsMutate.Serve(mux, h.tracedMutate)
	indexrpc.RowsRead.Serve(mux, h.tracedRead)
	indexrpc.RowsChanges.Serve(mux, h.changes)
	indexrpc.RowsCollisions.Serve(mux, h.collisions)
	indexrpc.RowsCheckRebuild.Serve(mux, h.checkRebuild)
	indexrpc.RowsCatchUp.Serve(mux, h.catchUpWithPeers)
	indexrpc.RowsReport.Serve(mux, h.reports)
	indexrpc.RowsDigests.Serve(mux, h.digests)
	mux.HandleFunc("POST "+snapshotPath, h.serveSnapshot)
}

func (h *Host) catchUpWithPeers(_ context.Context, id uuid.UUID) (rpc.Nothing, error) {
	if r := h.find(id); r != nil {
		r.wantsFurthest.Store(true)
		signal(r.recheck)
	}
	return rpc.Nothing{}, nil
}

func (h *Host) reports(_ context.Context, ids []uuid.UUID) ([]indexrpc.CopyReport, error) {
	var reports []indexrpc.CopyReport
	for _, id := range ids {
		if r := h.find(id); r != nil {
			reports = append(reports, r.report())
		}
	}
	return reports, nil
}

func (h *Host) read(ctx context.Context, q indexrpc.RowQuery) (rows indexrpc.Rows, err error) {
	r, err := h.serving(ctx, q.Call)
	if err != nil {
		return rows, err
	}
	q.MaxBytes = cmp.Or(q.MaxBytes, api.MaxRowsBytes)
	return gather(ctx, h.budgets, q.Call, indexrpc.RowsSize, func() (indexrpc.Rows, error) { return r.rows(ctx, q) })
}

func (r *replica) rows(ctx context.Context, q indexrpc.RowQuery) (rows indexrpc.Rows, err error) {
	err = r.read(ctx, func(state *engine.State, st status) (err error) {
		rows.Progress = r.progress(st)
		byNamedKey := false
		for _, selection := range q.Selections {
			if selection.Named != nil && !state.HasKey(*selection.Named) {
				return api.Errorf(api.InvalidRequest, "the named key is being dropped").
					WithRemedy("see those that are left with DESCRIBE STATESTORE")
			}
			byNamedKey = byNamedKey || selection.Named != nil
		}
		rows.Progress.Warnings = append(rows.Progress.Warnings, state.Warnings(len(q.Keys) == 0, byNamedKey)...)
		rows.Found, err = state.Lookup(q.Keys, q.Columns, q.MaxBytes)
		if err == nil {
			rows.Unfit, err = state.Misfits(q.Keys, rows.Found)
		}
		if err != nil {
			return err
		}
		filtering := r.host.budgets.calls.Lease(q.Call.For)
		defer filtering.Release()
		rows.Pages, err = state.Select(q, func(bytes int) error { return filtering.Take(ctx, bytes) })
		return err
	})
	return rows, err
}

// changes returns a page of the changelog. If there is no change yet, it waits as long as the request allows.
func (h *Host) changes(ctx context.Context, q indexrpc.ChangeQuery) (page api.ChangePage, err error) {
	r, err := h.serving(ctx, q.Call)
	if err != nil {
		return page, err
	}
	began := time.Now()
	if q.Request.After == "" {
		// A snapshot cannot pass over a row whose delete is yet to come, so it waits for that.
		now := r.status().clock.now()
		r.wait(ctx, began.Add(journalTimeout), func(s status) bool {
			return s.state.NextExpiry() == 0 || s.state.NextExpiry() > now || s.problem != nil
		})
	}
	wait := time.Duration(q.Request.WaitMillis) * time.Millisecond
	for {
		var seen uint64
		var more bool
		page, err = gather(ctx, h.budgets, q.Call, indexrpc.ChangesSize, func() (page api.ChangePage, err error) {
			page, seen, more, err = r.changes(ctx, q.Request, q.Call.Room)
			return page, err
		})
		if q.Request.NewOnly && q.Request.After != "" && errors.As(err, new(*rpc.RoomError)) {
			// Asked again, it would begin after the changes that it has waited for.
			return api.ChangePage{NextCursor: q.Request.After}, nil
		}
		if err != nil || more || len(page.Changes) > 0 {
			return page, err
		}
		if !page.CaughtUp {
			wait = max(wait, recheckAfter) // or the caller would spin while this copy catches up
		}
		deadline := began.Add(wait)
		st := r.wait(ctx, deadline, func(s status) bool { return s.state.Sequence > seen })
		if st.state.Sequence == seen || time.Now().After(deadline) {
			return page, nil
		}
		q.Request.After = page.NextCursor
	}
}

// changes reads one page as of the sequence seen. more says that this copy has changes beyond it.
func (r *replica) changes(
	ctx context.Context, request api.ReadChanges, room int,
) (page api.ChangePage, seen uint64, more bool, err error) {
	err = r.read(ctx, func(state *engine.State, st status) error {
		at, err := state.Locate(request)
		if err == nil {
			page, err = state.Changes(at, int(*request.Limit), request.Columns, room)
		}
		seen = state.Sequence
		more = !page.CaughtUp && at.Sequence <= state.Sequence
		progress := r.progress(st)
		page.CaughtUp = page.CaughtUp && !progress.Behind
		page.Warnings = slices.Concat(progress.Warnings, state.Warnings(true, false))
		if len(page.Changes) == 0 && !page.CaughtUp && !more && st.problem != nil {
			return cmp.Or(err, r.host.errNotServing(r.row, st))
		}
		return err
	})
	return page, seen, more, err
}

func (h *Host) collisions(ctx context.Context, q indexrpc.CollisionQuery) (page indexrpc.CollisionPage, err error) {
	r, err := h.serving(ctx, q.Call)
	if err != nil {
		return page, err
	}
	err = r.read(ctx, func(state *engine.State, _ status) (err error) {
		page, err = state.ListMisfits(q)
		return err
	})
	return page, err
}
