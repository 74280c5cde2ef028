// Package peer connects a storage node to the others.
//
// Each pair of nodes shares one duplex stream for the Raft messages of all ranges.
// Pings and catch-up fetches have connections of their own, so that neither waits
// behind the other. Delivery is at most once, which is all that Raft asks.
package peer

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// Version is the newest revision of the protocol between storage nodes that this build speaks, and MinVersion the
// oldest. Nodes with no revision in common refuse each other's streams.
const (
	Version    = 2
	MinVersion = 2
)

// Local is the node that a Network serves.
type Local interface {
	// Receive and Observe may block while the node is busy.
	Receive(replica.Message)
	Observe(catalog.StoreID, replica.Status)
	// ObserveClock takes a reading of a live node's wall clock.
	ObserveClock(catalog.StoreID, order.Stamp)
	// Health is what to tell those who ping. They get no answer unless it is Live.
	Health() (replica.Status, order.Stamp)

	// Version is how far this store has come, and See takes the same of another, which Seen gives back.
	Version() catalog.StoreVersion
	See(catalog.StoreID, catalog.StoreVersion)
	Seen(context.Context, catalog.StoreID) (catalog.StoreVersion, error)
	// Witness takes what another node has Seen of this store. After an error that node gets no answer to its pings.
	Witness(context.Context, catalog.StoreID, catalog.StoreVersion) error
}

// Network is safe for concurrent use.
type Network struct {
	store catalog.StoreID
	local Local
	log   *slog.Logger

	identity *mesh.Identity

	changing sync.Mutex
	peers    atomic.Pointer[map[catalog.StoreID]*peer] // replaced, never changed
	running  sync.WaitGroup
}

// NewNetwork starts with no peers.
func NewNetwork(store catalog.StoreID, identity *mesh.Identity, local Local, log *slog.Logger) *Network {
	n := &Network{store: store, local: local, log: log, identity: identity}
	n.peers.Store(&map[catalog.StoreID]*peer{})
	return n
}

// Connect connects to a node, or to its new address, until ctx ends. A dropped node
// is let go.
func (n *Network) Connect(ctx context.Context, node catalog.Node) {
	n.changing.Lock()
	defer n.changing.Unlock()
	peers := maps.Clone(*n.peers.Load())
	known := peers[node.ID]
	unchanged := known != nil && known.node.Addr == node.Addr && !node.Dropped
	if unchanged || node.ID == n.store || ctx.Err() != nil {
		return
	}
	if known != nil {
		known.stop()
		<-known.stopped
		delete(peers, node.ID)
	}
	if !node.Dropped {
		p := newPeer(ctx, n, node)
		peers[node.ID] = p
		n.running.Go(p.run)
	}
	n.peers.Store(&peers)
}

// Wait returns once the context that peers were connected with has ended them all.
func (n *Network) Wait() {
	n.changing.Lock()
	defer n.changing.Unlock()
	n.running.Wait()
}

// Send queues a message without blocking. It is lost if the stream is down or full.
func (n *Network) Send(m replica.Message) {
	if p := n.peer(m.Peer); p != nil {
		if out := p.out.Load(); out != nil {
			_ = out.Put(encode(m))
		}
	}
}

func (n *Network) peer(store catalog.StoreID) *peer { return (*n.peers.Load())[store] }

// Serve answers other nodes' streams and pings on mux.
func (n *Network) Serve(mux mesh.Mux) {
	mux.HandleFunc("POST "+streamPath, n.admit((*peer).acceptStream))
	mux.HandleFunc("POST "+pingPath, n.admit((*peer).answerPings))
}

func (n *Network) handshake(to catalog.StoreID) string {
	return url.Values{
		"from":    {n.store.String()},
		"to":      {to.String()},
		"version": {strconv.Itoa(Version)},
		"min":     {strconv.Itoa(MinVersion)},
	}.Encode()
}

// admit checks a handshake. It names the store that the caller wants, so that a
// wiped node is never taken for the one that had its address.
func (n *Network) admit(serve func(*peer, http.ResponseWriter, *http.Request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		from, _ := uuid.Parse(query.Get("from"))
		version, _ := strconv.Atoi(query.Get("version"))
		least, _ := strconv.Atoi(query.Get("min"))
		switch p := n.peer(from); {
		case query.Get("to") != n.store.String():
			http.Error(w, "another store has this address now", http.StatusGone)
		case version < MinVersion || least > Version:
			reason := "this node speaks versions %d to %d; upgrade one release at a time"
			http.Error(w, fmt.Sprintf(reason, MinVersion, Version), http.StatusUpgradeRequired)
		case p == nil:
			http.Error(w, "the catalog has not introduced the caller yet", http.StatusServiceUnavailable)
		default:
			serve(p, w, r)
		}
	}
}
