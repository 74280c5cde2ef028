package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
	"github.com/whitewater-go/whitewater/services/index/internal/rowstore"
)

const snapshotPath = "/rows/snapshot"

// A snapshot is any number of frames of keys, and then the Head that they add up to.
// One that merely stops is no snapshot.
const (
	kindKeys wire.Kind = 1 // n × (blob key | blob value)
	kindHead wire.Kind = 2 // JSON

	keysFrameBytes = 512 << 10
	// maxFrameBytes holds the change from one largest record to another.
	maxFrameBytes = 160 << 20
)

func (h *Host) sendSnapshot(w http.ResponseWriter, request *http.Request) {
	var id uuid.UUID
	_ = json.NewDecoder(io.LimitReader(request.Body, 64)).Decode(&id) // no copy has the zero id
	r := h.find(id)
	if r == nil || !r.report().Built {
		http.Error(w, "there is no such copy here", http.StatusNotFound)
		return
	}
	// The receiver tells a failure by the missing Head.
	_ = r.read(request.Context(), func(state *engine.State, _ standing) error {
		var keys wire.Encoder
		send := func(kind wire.Kind, body []byte) error {
			_, err := wire.NewFrame(kind, body).WriteTo(w)
			keys = keys[:0]
			return err
		}
		err := state.Dump(func(key, value []byte) (bool, error) {
			if keys = keys.Blob(key).Blob(value); len(keys) < keysFrameBytes {
				return true, nil
			}
			return true, send(kindKeys, keys)
		})
		if err == nil {
			err = send(kindKeys, keys)
		}
		if err != nil {
			return err
		}
		head, _ := json.Marshal(state.Head) // plain data always encodes
		return send(kindHead, head)
	})
}

// refill replaces the copy with a later one from any index node, and reports whether it did.
func (r *replica) refill() bool {
	h, own := r.host, r.standing()
	var sources []indexrpc.CopyReport
	for _, reports := range h.survey(r.ctx, []uuid.UUID{r.def.Copy}) {
		for _, report := range reports {
			if report.Built && (report.Synced.After(own.state.Position) || !own.built && report.Synced == own.state.Position) {
				sources = append(sources, report)
			}
		}
	}
	if len(sources) == 0 {
		return false
	}
	r.show(func(s *standing) { s.filling = true })
	defer r.show(func(s *standing) { s.filling = false })
	slices.SortFunc(sources, func(a, b indexrpc.CopyReport) int { return b.Synced.Compare(a.Synced) })
	for _, source := range sources {
		err := r.refillFrom(source.Status.Node)
		if err == nil {
			h.Log.Info("refilled a copy from a peer", "name", r.row.Name, "peer", source.Status.Node)
			return true
		}
		if r.ctx.Err() == nil {
			h.Log.Warn("cannot refill a copy from a peer", "name", r.row.Name, "peer", source.Status.Node, "error", err)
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
	label := rowstore.Label{Slot: rowstore.NewSlot(), Rowset: r.row.ID, Copy: r.def.Copy, Built: true, Partial: true, RefilledFrom: peer}
	if label.Head, err = r.receive(body, label); err != nil {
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
	old := r.standing().saved.Slot
	r.show(func(s *standing) { s.state, s.saved, s.built, s.problem = state, label, true, nil })
	return h.check(h.Store.Remove(old))
}

func (r *replica) receive(body io.Reader, label rowstore.Label) (head engine.Head, err error) {
	h := r.host
	for frames := wire.NewReader(body, maxFrameBytes); ; {
		kind, frame, err := frames.Next()
		switch {
		case err != nil:
			return head, fmt.Errorf("the snapshot broke off: %w", err)
		case h.diskFull.Load():
			return head, h.errDiskFull()
		case kind == kindKeys:
			if err := h.check(h.Store.Save(label, pairs(frame))); err != nil {
				return head, err
			}
			continue
		}
		if err := json.Unmarshal(frame, &head); err != nil {
			return head, fmt.Errorf("decoding the snapshot's head: %w", err)
		}
		view := h.Store.View(label.Slot)
		defer view.Close()
		return head, engine.New(r.def, head).On(abortable{view, r.ctx}).Audit()
	}
}

func pairs(frame []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for d := wire.Decode(frame); d.Finish() != nil; {
			if key, value := d.Blob(), d.Blob(); d.Short() || !yield(string(key), value) {
				return
			}
		}
	}
}
