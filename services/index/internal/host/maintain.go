package host

import (
	"slices"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
)

// needsMaintenance reports whether maintain may have anything to do.
func (r *replica) needsMaintenance(row catalog.Rowset) bool {
	st := r.status()
	untrimmed := row.Manual && st.saved.Head.Position.Stamp > st.expired
	moved := !slices.Contains(row.Holders, r.host.Name)
	return untrimmed || moved || row.Active.Number != r.generation.Number || r.outcome(row) != nil
}

// maintain does what is due for a built copy, given how the row's holders stand: it reports an alteration, gives up
// a copy that has moved away, has a finished build made active, or trims a journal.
func (r *replica) maintain(row catalog.Rowset, holders []peer) error {
	h := r.host
	st := r.status()
	own := slices.Index(row.Holders, h.Name)
	switch outcome := r.outcome(row); {
	case outcome != nil:
		return h.Inform(h.ctx, catalog.IndexReport{Alter: outcome})
	case own < 0:
		if canRetire(holders, st.saved.Head.Position) {
			h.retire(r)
		}
	case row.Active.Number != r.generation.Number:
		if countBuilt(holders) >= min(2, len(holders)) {
			end := catalog.BuildEnd{Rowset: row.ID, Copy: r.def.Copy, Cursor: r.progress(st).Applied}
			return h.Inform(h.ctx, catalog.IndexReport{Built: &end})
		}
	case row.Manual:
		return r.trimJournal(holders, own)
	}
	return nil
}

// trimJournal trims behind what the holders have synced. Only the first healthy one does, and own is this node's
// place among them.
func (r *replica) trimJournal(holders []peer, own int) error {
	for _, holder := range holders {
		r.noteExpired(order.Stamp(holder.Status.TrimmedAt))
	}
	through := trimPoint(holders)
	trimmer := slices.IndexFunc(holders, func(p peer) bool { return p.healthy && p.Built })
	if own != trimmer || through <= r.status().expired {
		return nil
	}
	if err := r.host.router.TrimJournal(r.host.ctx, r.row.Feed, through); err != nil {
		return err
	}
	r.noteExpired(through)
	return nil
}

func (r *replica) noteExpired(through order.Stamp) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest.expired = max(r.latest.expired, through)
}

// retire discards a copy that has been given to other nodes, unless it has been given back.
func (h *Host) retire(r *replica) {
	h.mu.Lock()
	defer h.mu.Unlock()
	row, _ := h.state().Rowset(r.row.ID)
	if !slices.Contains(row.Holders, h.Name) && h.replicas[r.def.Copy] == r {
		delete(h.replicas, r.def.Copy)
		r.stop(errDiscarded)
	}
}
