package host

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
	"github.com/whitewater-go/whitewater/services/index/internal/rowstore"
)

// refill replaces the copy with a later one from any index node, and reports whether it did.
func (r *replica) refill() bool {
	own := r.status()
	var further []indexrpc.CopyReport
	for _, reports := range askPeers(r.ctx, r.host, indexrpc.RowsReport, []uuid.UUID{r.def.Copy}) {
		for _, report := range reports {
			finishesBuild := !own.built && report.Synced == own.state.Position
			if report.Built && (report.Synced.After(own.state.Position) || finishesBuild) {
				further = append(further, report)
			}
		}
	}
	slices.SortFunc(further, func(a, b indexrpc.CopyReport) int { return b.Synced.Compare(a.Synced) })
	var nodes []string
	for _, report := range further {
		nodes = append(nodes, report.Status.Node)
	}
	return r.refillFromAny(nodes)
}

// refillFromAny tries the nodes in turn, and reports whether one has given its copy.
func (r *replica) refillFromAny(nodes []string) bool {
	if len(nodes) == 0 {
		return false
	}
	r.publish(func(s *status) { s.filling = true })
	defer r.publish(func(s *status) { s.filling = false })
	for _, node := range nodes {
		err := r.refillFrom(node)
		if err == nil {
			r.host.Log.Info("refilled a copy from a peer", "name", r.row.Name, "peer", node)
			return true
		}
		if r.ctx.Err() == nil {
			r.host.Log.Warn("cannot refill a copy from a peer", "name", r.row.Name, "peer", node, "error", err)
		}
	}
	return false
}

// refillFrom keeps the old rows until the new ones are whole, checked and synced.
func (r *replica) refillFrom(peer string) error {
	h := r.host
	found, _ := h.state().IndexNodes.Named(peer)
	request, _ := json.Marshal(r.def.Copy) // an id always encodes
	body, err := h.bulk.Download(r.ctx, found.Addr, snapshotPath, request)
	if err != nil {
		return err
	}
	defer body.Close()
	label := rowstore.Label{
		Slot:         rowstore.NewSlot(),
		Rowset:       r.row.ID,
		Copy:         r.def.Copy,
		Built:        true,
		Partial:      true,
		RefilledFrom: peer,
	}
	label.Head, err = r.receive(body, label)
	if own := r.status(); err == nil && own.diverged() && label.Head.Position.Stamp < own.expired {
		err = errors.New("the peer's copy lacks records that the Feed no longer holds")
	}
	if err != nil {
		return errors.Join(err, h.check(h.Store.Remove(label.Slot)))
	}
	label.Partial = false
	state := engine.New(r.def, label.Head)
	r.writing.Lock()
	defer r.writing.Unlock()
	if err := h.check(h.Store.Save(label, state.Pending())); err != nil {
		return err
	}
	// Readers turn to the new slot before the old one ends, since a Sweep may follow at once.
	old := r.status().saved.Slot
	r.publish(func(s *status) {
		s.state = state
		s.saved = label
		s.built = true
		s.problem = nil
		s.digests = digestLog{}
		if s.diverged() {
			// These rows may be older than the ones that they replace, so reads must wait for the follower again.
			s.outvotedBy = nil
			s.reached = 0
			s.targetKnown = false
		}
	})
	return h.check(h.Store.Remove(old))
}
