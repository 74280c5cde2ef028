package host

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/wire"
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

func (h *Host) serveSnapshot(w http.ResponseWriter, request *http.Request) {
	var id uuid.UUID
	_ = json.NewDecoder(io.LimitReader(request.Body, 64)).Decode(&id) // no copy has the zero id
	r := h.find(id)
	if r == nil || !r.report().Built {
		http.Error(w, "there is no such copy here", http.StatusNotFound)
		return
	}
	// The receiver tells a failure by the missing Head.
	_ = r.read(request.Context(), func(state *engine.State, _ status) error { return writeSnapshot(w, state) })
}

func writeSnapshot(w io.Writer, state *engine.State) error {
	var keys wire.Encoder
	flushKeys := func() error {
		_, err := wire.NewFrame(kindKeys, keys).WriteTo(w)
		keys = keys[:0]
		return err
	}
	err := state.Dump(func(key, value []byte) (bool, error) {
		keys = keys.Blob(key).Blob(value)
		if len(keys) < keysFrameBytes {
			return true, nil
		}
		return true, flushKeys()
	})
	if err != nil {
		return err
	}
	if err := flushKeys(); err != nil {
		return err
	}
	head, _ := json.Marshal(state.Head) // plain data always encodes
	_, err = wire.NewFrame(kindHead, head).WriteTo(w)
	return err
}

// receive stores a snapshot's keys under the Label, and checks them against the Head that follows them.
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
		for d := wire.Decode(frame); d.More(); {
			key, value := d.Blob(), d.Blob()
			if d.Short() || !yield(string(key), value) {
				return
			}
		}
	}
}
