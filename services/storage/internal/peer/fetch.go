package peer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/wire"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

const (
	fetchPath = "/peer/entries"
	// fetchBytes is the size of one step of a catch-up.
	fetchBytes   = 8 << 20
	fetchTimeout = 30 * time.Second
)

type fetchRequest struct {
	Range   uuid.UUID `json:"range"`
	From    uint64    `json:"from"`
	Through uint64    `json:"through"`
}

// EntryReader reads committed entries from the start of [from, through].
type EntryReader func(ctx context.Context, rng uuid.UUID, from, through uint64, maxBytes int) ([]*raftpb.Entry, error)

// ServeFetches answers other nodes' fetches on mux.
func ServeFetches(mux *http.ServeMux, read EntryReader) {
	mux.HandleFunc("POST "+fetchPath, func(w http.ResponseWriter, r *http.Request) {
		var ask fetchRequest
		var entries []*raftpb.Entry
		err := json.NewDecoder(io.LimitReader(r.Body, 1<<10)).Decode(&ask)
		if err == nil {
			entries, err = read(r.Context(), ask.Range, ask.From, ask.Through, fetchBytes)
		}
		if len(entries) == 0 {
			http.Error(w, fmt.Sprint(err), http.StatusConflict)
			return
		}
		_, _ = encode(ask.Range, &raftpb.Message{Entries: entries}).WriteTo(w)
	})
}

// Fetch gets entries from the first source that can give them. The source checks
// each against its stored checksum, and TLS guards them from there.
func (n *Network) Fetch(ctx context.Context, f replica.Fetch) ([]*raftpb.Entry, error) {
	failures := []error{errors.New("no other replica could give the entries")}
	for _, source := range f.Sources {
		entries, err := n.fetchFrom(ctx, source, fetchRequest{Range: f.Range, From: f.From, Through: f.Through})
		if err == nil {
			return entries, nil
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

func (n *Network) fetchFrom(ctx context.Context, source catalog.StoreID, ask fetchRequest) ([]*raftpb.Entry, error) {
	p := n.peer(source)
	if p == nil {
		return nil, fmt.Errorf("store %s has left", source)
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	answer, err := rpc.Post(ctx, n.fetches, p.node.Addr, fetchPath, ask)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	_, body, err := wire.NewReader(answer, maxFrameBytes).Next()
	if err != nil {
		return nil, fmt.Errorf("fetching from %s: %w", p.node.Name, err)
	}
	_, m, err := decode(body)
	return m.GetEntries(), err
}
