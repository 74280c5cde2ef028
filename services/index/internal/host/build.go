package host

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
)

// pin has control fix where a build begins. Retention moves a Feed's start, and copies
// that began at different records would differ for ever. The first to ask decides, and
// the pinned generation's replica then takes this one's place.
func (r *replica) pin() error {
	h := r.host
	horizon, err := h.router.Horizon(r.ctx, r.row.Feed)
	if err != nil {
		return err
	}
	row, _ := h.state().Rowset(r.row.ID)
	loss := h.checkLoss(r.ctx, row, horizon.Expired)
	if err := loss; !row.Building.Forced {
		if errors.Is(err, api.SourceLost) && !r.generation.Pinned {
			// The gateway could not ask in time. Once it is pinned, other copies may be past what has expired.
			h.Log.Warn("giving up a rebuild", "name", row.Name, "error", err)
			end := catalog.BuildEnd{Rowset: row.ID, Copy: r.def.Copy}
			return cmp.Or(h.Inform(r.ctx, catalog.IndexReport{Abandon: &end}), err)
		}
		if err != nil {
			return err
		}
	}
	start := catalog.BuildStart{Rowset: row.ID, Was: r.def.Copy, After: horizon.Expired, Missing: horizon.Expired}
	if row.Active.Number > 0 && loss == nil {
		start.Missing = row.Active.MissingThrough() // it will have every row that is served now
	}
	start.Whole = start.Missing == 0
	if active := h.find(row.CopyID(row.Active)); active != nil {
		start.Base = active.status().state.Sequence
	}
	if err := h.Inform(r.ctx, catalog.IndexReport{Start: &start}); err != nil {
		return err
	}
	return h.Refresh(r.ctx)
}

// checkLoss refuses a rebuild if the active generation has a row whose record has
// expired, or has not read all that did.
func (h *Host) checkLoss(ctx context.Context, row catalog.Rowset, expired order.Stamp) error {
	if row.Active.Number == 0 || expired <= row.Active.After {
		return nil
	}
	active := h.find(row.CopyID(row.Active))
	if active == nil {
		return h.errNoCopy(row)
	}
	return active.read(ctx, func(state *engine.State, st status) (err error) {
		loses := state.Position.Stamp < expired
		if loses && !st.hasProblem(api.SourceLost) {
			return h.errNotServing(row, st)
		}
		if !loses {
			loses, err = state.Predates(expired)
		}
		if loses {
			return api.Errorf(api.SourceLost,
				"rebuilding %s would lose rows, because its Feed no longer holds the records through %s",
				row.Name, api.Nanos(expired).Time().Format(time.RFC3339)).
				WithRemedy("leave it as it is, or add FORCE to accept that")
		}
		return err
	})
}

func (h *Host) checkRebuild(ctx context.Context, call indexrpc.RowCall) (rpc.Nothing, error) {
	row, err := h.rowset(ctx, call)
	if err != nil {
		return rpc.Nothing{}, err
	}
	horizon, err := h.router.Horizon(ctx, row.Feed)
	if err != nil {
		return rpc.Nothing{}, err
	}
	return rpc.Nothing{}, h.checkLoss(ctx, row, horizon.Expired)
}
