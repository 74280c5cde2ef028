package catalog

import "slices"

// Node is a storage node's row. Its ID is its StoreID.
type Node struct {
	Meta
	Addr string `json:"addr"`
	// Barred marks a replaced store whose data must never be used again, because a
	// range has been recovered without it.
	Barred bool `json:"barred,omitempty"`
}

// Registration is a storage node saying where it is.
type Registration struct {
	Store StoreID `json:"store"`
	Name  string  `json:"name"`
	Addr  string  `json:"addr"`
}

// Knows reports whether registering would change nothing.
func (s State) Knows(r Registration) bool {
	node, ok := s.Nodes.Named(r.Name)
	return ok && node.ID == r.Store && node.Addr == r.Addr
}

// Register returns the State with the node in it. A new store under a known name
// is that node after losing its data: it takes the old store's place in every
// range, whose owners then refill it as a new member. A replaced store
// may take its place back in the same way, unless it is Barred.
func Register(s State, r Registration, now int64) State {
	if own, _ := s.Nodes.Get(r.Store); s.Knows(r) || own.Barred {
		return s
	}
	if old, ok := s.Nodes.Named(r.Name); ok && old.ID != r.Store {
		old.Dropped = true
		s.putNode(old)
		s.succeed(old.ID, r.Store)
	}
	s.putNode(Node{Meta: Meta{ID: r.Store, Name: r.Name, CreatedAt: now}, Addr: r.Addr})
	s.Revision++
	return s
}

func (s *State) putNode(n Node) { put(s, &s.Nodes, n) }

func (s *State) succeed(old, heir StoreID) {
	for r := range s.Ranges.Since(0) {
		if at := slices.Index(r.Stores, old); at >= 0 && !r.Dropped && !slices.Contains(r.Stores, heir) {
			r.Stores = slices.Clone(r.Stores)
			r.Stores[at] = heir
			s.putRange(r)
		}
	}
}

// barRetired keeps every replaced store from returning. Two of them could
// otherwise revive a range's old group beside the recovered one.
func (s *State) barRetired() {
	for node := range s.Nodes.Since(0) {
		if node.Dropped && !node.Barred {
			node.Barred = true
			s.putNode(node)
		}
	}
}
