package replica

import (
	"github.com/google/uuid"
	"go.etcd.io/raft/v3/tracker"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

// Metrics is how a node's replicas stand at one moment.
type Metrics struct {
	// Catalog is the one that the node has, for the names.
	Catalog          catalog.State
	Owned, Following int
	// WithoutQuorum counts the replicas that cannot reach a majority of their range.
	WithoutQuorum int
	// UnderReplicated counts the owned ranges with too few voters that are live and keeping up.
	UnderReplicated int
	// Elections counts those won here.
	Elections uint64
	KeptBytes uint64
	// Live has an entry for each other node that has been heard of.
	Live map[catalog.StoreID]bool
	// PeerLag and FeedLag are the most entries that a voter lacks of a range owned here,
	// by its store and by the range's Feed. They leave out what lacks nothing.
	PeerLag, FeedLag map[uuid.UUID]uint64
}

// Metrics looks at every replica, and wakes none.
func (s *Set) Metrics() Metrics {
	m := Metrics{
		Catalog: s.catalog, Elections: s.elections,
		Live: map[catalog.StoreID]bool{}, PeerLag: map[uuid.UUID]uint64{}, FeedLag: map[uuid.UUID]uint64{},
	}
	for store, status := range s.nodes {
		if store != s.Store {
			m.Live[store] = status.Live
		}
	}
	for _, r := range s.all {
		m.KeptBytes += r.state.kept().Bytes
		if !r.quorumLive() {
			m.WithoutQuorum++
		}
		if r.owner() == nil {
			m.Following++
		} else {
			m.addOwned(r)
		}
	}
	return m
}

func (m *Metrics) addOwned(r *replica) {
	m.Owned++
	inSync := 1
	for _, f := range r.followers() {
		if f.IsLearner {
			continue
		}
		if f.Live && (f.State == tracker.StateReplicate || f.Match >= r.log.Last) {
			inSync++
		}
		// An owner knows nothing of a voter that has not answered in its term.
		if lag := r.log.Last - min(max(f.Match, r.termStart()-1), r.log.Last); lag > 0 {
			store := r.storeOf(f.id)
			m.PeerLag[store] = max(m.PeerLag[store], lag)
			m.FeedLag[r.Range.Parent] = max(m.FeedLag[r.Range.Parent], lag)
		}
	}
	if inSync < catalog.Copies {
		m.UnderReplicated++
	}
}

// termStart is the index of an owner's first entry.
func (r *replica) termStart() uint64 { return r.log.terms[len(r.log.terms)-1].Index }
