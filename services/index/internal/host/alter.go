package host

import (
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
)

// An alteration must meet the same rows on every copy. A manual store's is made by records of its journal, which any
// copy may append. A Feed-sourced store's is given a time in its Feed, through control, by the first copy to hear of
// it. The first copy that finishes tells control the outcome.

// alterationLead gives the other copies time to hear of an alteration before their Feed reaches its time.
const alterationLead = 250 * time.Millisecond

// upgrade keys the rows of an earlier format again. It needs nothing but them, so not even a dropped Feed holds it up.
func (r *replica) upgrade() error {
	if !r.status().state.NeedsUpgrade() {
		return nil
	}
	if err := r.advance(0, nil); err != nil {
		return err
	}
	row, _ := r.host.state().Rowset(r.row.ID)
	r.host.Log.Info("keyed a copy again for this release", "name", row.Name, "rows", r.status().state.Rows)
	return nil
}

func plansOf(row catalog.Rowset) (plans []engine.Plan) {
	a := row.Alteration
	for _, past := range a.Earlier {
		plans = append(plans, engine.Plan{Revision: past.Number, To: past.Shape, At: past.At, Settled: true})
	}
	return append(plans, engine.Plan{Revision: a.Number, To: row.WantedShape(), At: a.At, Settled: !a.Pending})
}

// plans are what the catalog wants of the copy. It first gives an alteration a time, if that has none.
func (r *replica) plans() ([]engine.Plan, error) {
	h := r.host
	row, _ := h.state().Rowset(r.row.ID)
	untimed := row.Alteration.Pending && row.Alteration.At == 0 && !row.Manual
	if !untimed && (row.WantedShape().Expire == 0 || !r.status().clock.stale()) {
		return plansOf(row), nil
	}
	now, err := r.readClock()
	if err != nil || !untimed {
		return plansOf(row), err
	}
	report := catalog.AlterationReport{Rowset: row.ID, Number: row.Alteration.Number, At: now.Add(alterationLead)}
	if err := h.Inform(r.ctx, catalog.IndexReport{Alter: &report}); err != nil {
		return nil, err
	}
	err = h.Refresh(r.ctx)
	row, _ = h.state().Rowset(r.row.ID)
	return plansOf(row), err
}

// yieldIfLate gives up a copy that has passed the time of an alteration, if a peer has made it on time. If none has
// yet, the copy makes it where it is, and a later comparison decides.
func (r *replica) yieldIfLate(plans []engine.Plan) error {
	missed := r.expecting(plans).Missed()
	if missed == 0 {
		return nil
	}
	onTime := func(d indexrpc.Digest) bool { return d.Revision >= missed && d.LateFor < missed }
	answers := askPeers(r.ctx, r.host, indexrpc.RowsDigests, []uuid.UUID{r.def.Copy})
	row, _ := r.host.state().Rowset(r.row.ID)
	var peers []string
	for _, node := range row.Holders {
		if digests := answers[node][r.def.Copy]; len(digests) > 0 && onTime(digests[len(digests)-1]) {
			peers = append(peers, node)
		}
	}
	if len(peers) == 0 {
		return nil
	}
	r.markDiverged(row.Name, r.status().saved.Slot, peers)
	return errDiverged
}

// pursueAlteration is for a copy at its Feed's end. It logs a manual store's next step, or has the outcome reported.
func (r *replica) pursueAlteration() error {
	row, _ := r.host.state().Rowset(r.row.ID)
	if r.outcome(row) != nil {
		r.host.wakeUpkeep()
	}
	if !row.Manual || r.status().state.Reflects(row.Alteration.Number) {
		return nil
	}
	_, err := r.append(r.ctx, mutation.Alteration(row.Alteration.Number, row.WantedShape()).Encode())
	return err
}

// outcome is nil unless the copy is served, and knows what has come of an alteration that is pending.
func (r *replica) outcome(row catalog.Rowset) *catalog.AlterationReport {
	st := r.status()
	finished := st.state.Revision == row.Alteration.Number && st.state.Rework == nil
	if !row.Alteration.Pending || !finished || !st.ready() || row.Active.Number != r.generation.Number {
		return nil
	}
	return &catalog.AlterationReport{Rowset: row.ID, Number: row.Alteration.Number, Refused: st.state.Refusal != ""}
}
