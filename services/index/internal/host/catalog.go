package host

import (
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/index/internal/rowstore"
)

// Follow takes a step of the catalog. It starts and ends copies without waiting for either.
func (h *Host) Follow(before, after catalog.State) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.catalog.Store(&after)
	if after.Riverbed != before.Riverbed {
		before.Change = 0
	}
	for row := range after.RowsetsSince(before.Change) {
		if h.ctx.Err() == nil {
			h.reconcile(row)
		}
	}
	if after.Forgotten > before.Change && h.ctx.Err() == nil {
		h.removeForgotten(after)
	}
	if catalog.RightsDiffer(before, after) {
		h.recheckOwners()
	}
}

// checkOwner says why a Rowset has stopped, if the Role with whose rights it follows its Feed has lost them.
func (h *Host) checkOwner(rowset uuid.UUID) error {
	state := h.state()
	row, _ := state.Rowset(rowset)
	return state.RowsetStopped(row, time.Now().UnixNano())
}

// recheckOwners wakes the copies that must stop, or may go on.
func (h *Host) recheckOwners() {
	for _, r := range h.replicas {
		if stopped := h.checkOwner(r.row.ID) != nil; stopped != r.status().hasProblem(api.RightLost) {
			signal(r.recheck)
		}
	}
}

// removeForgotten is for a node that has missed tombstones which are gone by now.
func (h *Host) removeForgotten(state catalog.State) {
	held := slices.Collect(maps.Keys(h.unmatched))
	for _, r := range h.replicas {
		held = append(held, r.row.ID)
	}
	for _, id := range held {
		if state.IsDropped(id) {
			h.reconcile(catalog.Rowset{Meta: catalog.Meta{ID: id, Dropped: true}})
		}
	}
}

// reconcile starts and ends the copies of one Rowset. It removes a copy only because its row says so,
// never because there is no row.
func (h *Host) reconcile(row catalog.Rowset) {
	wanted := map[uuid.UUID]catalog.Build{}
	for _, generation := range row.Generations() {
		wanted[row.CopyID(generation)] = generation
	}
	for id, r := range h.replicas {
		if _, keep := wanted[id]; r.row.ID == row.ID && !keep {
			delete(h.replicas, id)
			r.stop(errDiscarded)
		} else if keep && row.Alteration.Number > 0 {
			signal(r.recheck)
		}
	}
	for _, label := range h.unmatched[row.ID] {
		if generation, keep := wanted[label.Copy]; keep && h.replicas[label.Copy] == nil {
			h.start(row, generation, label)
		} else {
			h.running.Go(func() { _ = h.check(h.Store.Remove(label.Slot)) })
		}
	}
	delete(h.unmatched, row.ID)
	for id, generation := range wanted {
		if h.replicas[id] == nil && slices.Contains(row.Holders, h.Name) {
			h.start(row, generation, firstLabel(row, generation))
		}
	}
}

func (h *Host) start(row catalog.Rowset, generation catalog.Build, label rowstore.Label) {
	r := newReplica(h, row, generation, label)
	h.replicas[label.Copy] = r
	h.running.Go(r.run)
}
