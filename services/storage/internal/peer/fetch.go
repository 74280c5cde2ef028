package peer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

const (
	fetchPath = "/peer/entries"
	// FetchBytes is the size of one step of a catch-up.
	FetchBytes   = 8 << 20
	fetchTimeout = 30 * time.Second
)

// ServeFetches answers other nodes' fetches on mux.
func ServeFetches(mux mesh.Mux, answer func(context.Context, replica.Fetch) (replica.Fetched, error)) {
	mux.HandleFunc("POST "+fetchPath, func(w http.ResponseWriter, r *http.Request) {
		var f replica.Fetch
		var got replica.Fetched
		err := json.NewDecoder(io.LimitReader(r.Body, 1<<10)).Decode(&f)
		if err == nil {
			got, err = answer(r.Context(), f)
		}
		switch {
		case len(got.Entries) > 0:
			_, _ = encodeRaft(f.Range, &raftpb.Message{Entries: got.Entries}, replica.Point{}).WriteTo(w)
		case err != nil:
			http.Error(w, err.Error(), http.StatusConflict)
		default:
			body, _ := json.Marshal(got) // plain data always encodes
			_, _ = wire.NewFrame(kindFetched, body).WriteTo(w)
		}
	})
}

// Fetch asks the sources in turn until one can answer. The source checks all that
// it sends against its stored checksum, and TLS guards it from there.
func (n *Network) Fetch(ctx context.Context, f replica.Fetch) (replica.Fetched, error) {
	failures := []error{errors.New("no other replica could give the entries")}
	for _, source := range f.Sources {
		got, err := n.fetchFrom(ctx, source, f)
		if err == nil {
			return got, nil
		}
		failures = append(failures, err)
	}
	return replica.Fetched{}, errors.Join(failures...)
}

func (n *Network) fetchFrom(ctx context.Context, source catalog.StoreID, f replica.Fetch) (replica.Fetched, error) {
	var got replica.Fetched
	p := n.peer(source)
	if p == nil {
		return got, fmt.Errorf("store %s has left", source)
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, _ := json.Marshal(f) // plain data always encodes
	answer, err := p.fetches.Download(ctx, p.node.Addr, fetchPath, request)
	if err != nil {
		return got, err
	}
	defer answer.Close()
	kind, body, err := wire.NewReader(answer, maxFrameBytes).Next()
	if err != nil {
		return got, fmt.Errorf("fetching from %s: %w", p.node.Name, err)
	}
	if kind == kindFetched {
		err = json.Unmarshal(body, &got)
		return got, err
	}
	m, err := decodeRaft(body)
	return replica.Fetched{Entries: m.Raft.GetEntries()}, err
}
