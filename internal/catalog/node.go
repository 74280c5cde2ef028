package catalog

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Node is a storage node's row. Its ID is its StoreID.
type Node struct {
	Meta
	Addr string `json:"addr"`
	// FailureDomain names what the node may fail together with, such as a zone.
	FailureDomain string `json:"failure_domain,omitempty"`
	// Draining nodes get no new replicas, and give up those that they have.
	Draining bool `json:"draining,omitempty"`
	// Barred marks a replaced store whose data must never be used again, because a
	// range has been recovered without it.
	Barred bool `json:"barred,omitempty"`
	// Retired marks a store that an operator has taken out. It is Dropped, and may
	// not register again.
	Retired bool `json:"retired,omitempty"`
	// MemoryBytes and NetworkMbps are what an operator has reported. They are only shown.
	MemoryBytes uint64 `json:"memory_bytes,omitempty"`
	NetworkMbps int    `json:"network_mbps,omitempty"`
	// Seen is how far the store had come when it last registered. An old copy of it finds out from this.
	Seen StoreVersion `json:"seen,omitzero"`
	// Fork is the last that a store of this name was set aside for.
	Fork *Fork `json:"fork,omitempty"`
}

// StoreVersion is how far a store has come. It means something only to that store.
type StoreVersion struct {
	// Run names one start of the store, by the time in nanoseconds.
	Run int64 `json:"run"`
	// Writes counts what that run has synced.
	Writes uint64 `json:"writes"`
}

// Fork says that a store had entries which their ranges have gone on without.
type Fork struct {
	At    int64       `json:"at"`
	Feeds []uuid.UUID `json:"feeds"`
}

// Endpoint is the node's address as a URL.
func (n Node) Endpoint() string { return "https://" + n.Addr }

// Declared is what the row says of the node's resources.
func (n Node) Declared() api.Resources {
	return api.Resources{MemoryBytes: n.MemoryBytes, NetworkMbps: n.NetworkMbps, FailureDomain: n.FailureDomain}
}

func (n Node) state() api.NodeState {
	return api.NodeState{Node: n.Name, Draining: n.Draining, Retired: n.Retired}
}

// Registration is a storage node saying where it is.
type Registration struct {
	Store         StoreID `json:"store"`
	Name          string  `json:"name"`
	Addr          string  `json:"addr"`
	FailureDomain string  `json:"failure_domain,omitempty"`
	// Version is set only by a store that has held the Node's Seen against its own past.
	Version StoreVersion `json:"version,omitzero"`
	// Forked are the Feeds for which the store is about to be set aside.
	Forked []uuid.UUID `json:"forked,omitempty"`
}

// Knows reports whether the catalog has the store under its name and address.
func (s State) Knows(r Registration) bool {
	node, ok := s.Nodes.Named(r.Name)
	return ok && node.ID == r.Store && node.Addr == r.Addr && node.FailureDomain == r.FailureDomain
}

// Register returns the State with the node in it. A new store under a known name
// is that node after losing its data: it takes the old store's place in every
// range, whose owners then refill it as a new member. A replaced store
// may take its place back in the same way, unless it is Barred or Retired.
func Register(s State, r Registration, now int64) State {
	own, _ := s.Nodes.Get(r.Store)
	if own.Barred || own.Retired {
		return s
	}
	if s.Knows(r) {
		s.recordStoreStatus(own, r, now)
		return s
	}
	old, known := s.Nodes.Named(r.Name)
	replaced := known && old.ID != r.Store
	if replaced {
		old.Dropped = true
		s.putNode(old)
	}
	s.putNode(Node{
		Meta: Meta{ID: r.Store, Name: r.Name, CreatedAt: now}, Addr: r.Addr, FailureDomain: r.FailureDomain,
		Draining: old.Draining, MemoryBytes: old.MemoryBytes, NetworkMbps: old.NetworkMbps,
		Seen: own.Seen, Fork: old.Fork,
	})
	if replaced {
		for row := range s.Ranges.Since(0) {
			if updated := s.withReplacementStores(row); !row.Dropped && updated.Generation != row.Generation {
				s.putRange(updated)
			}
		}
	}
	s.createSystemRanges(now)
	s.Revision++
	return s
}

// recordStoreStatus keeps what a known store says of itself. That is no change to the Riverbed, so the Revision stays.
func (s *State) recordStoreStatus(own Node, r Registration, now int64) {
	before := own
	if r.Version.Run != 0 {
		own.Seen = r.Version
	}
	if r.Forked != nil {
		own.Fork = &Fork{At: now, Feeds: r.Forked}
	}
	if own != before {
		s.putNode(own)
	}
}

func (s *State) putNode(n Node) { put(s, &s.Nodes, n) }

// withReplacementStores gives each replaced store's place to the store that has its name now.
func (s State) withReplacementStores(r Range) Range {
	stores := slices.Clone(r.Stores)
	for i, store := range stores {
		old, _ := s.Nodes.Get(store)
		if replacement, ok := s.Nodes.Named(old.Name); ok && !slices.Contains(stores, replacement.ID) {
			stores[i] = replacement.ID
		}
	}
	return r.placedOn(stores)
}

// barReplacedStores keeps every replaced store from returning. Two of them could
// otherwise revive a range's old group beside the recovered one.
func (s *State) barReplacedStores() {
	for node := range s.Nodes.Since(0) {
		if node.Dropped && !node.Barred {
			node.Barred = true
			s.putNode(node)
		}
	}
}
