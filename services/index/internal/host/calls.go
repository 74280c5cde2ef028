package host

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
)

// maxReads gather rows at once. Further ones wait their turn.
const maxReads = 16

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
	if err := h.reading.Acquire(ctx, 1); err != nil {
		return rows, err
	}
	defer h.reading.Release(1)
	q.MaxBytes = cmp.Or(q.MaxBytes, api.MaxRowsBytes)
	err = r.read(ctx, func(state *engine.State, st status) (err error) {
		rows.Progress = r.progress(st)
		rows.Found, err = state.Lookup(q.Keys, q.Columns, q.MaxBytes)
		if err != nil {
			return err
		}
		rows.Pages, err = state.Select(q.Selections, q.Columns, q.MaxBytes)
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
	wait := time.Duration(q.Request.WaitMillis) * time.Millisecond
	for {
		var seen uint64
		var more bool
		err = r.read(ctx, func(state *engine.State, st status) error {
			at, err := state.Locate(q.Request)
			if err == nil {
				page, err = state.Changes(at, int(*q.Request.Limit), q.Request.Columns)
			}
			seen = state.Sequence
			more = !page.CaughtUp && at.Sequence <= state.Sequence
			page.CaughtUp = page.CaughtUp && !r.progress(st).Behind
			if len(page.Changes) == 0 && !page.CaughtUp && !more && st.problem != nil {
				return cmp.Or(err, h.errNotServing(r.row, st))
			}
			return err
		})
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

func (h *Host) collisions(ctx context.Context, q indexrpc.CollisionQuery) (page indexrpc.CollisionPage, err error) {
	r, err := h.serving(ctx, q.Call)
	if err != nil {
		return page, err
	}
	err = r.read(ctx, func(state *engine.State, _ status) (err error) {
		page.Total = state.Collisions
		page.Collisions, page.More, err = state.ListCollisions(q.Span, q.Limit)
		return err
	})
	return page, err
}
