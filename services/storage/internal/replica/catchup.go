package replica

import (
	"slices"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

// An owner never reads its disk for a follower. When one needs entries that have
// left memory, Raft sends it a snapshot message, which here only says how far the
// log is committed. The follower fetches those entries itself, a bounded chunk at
// a time on a connection of their own, and gives them to Raft as the appends that
// its owner would have sent. So every chunk is durable progress, and applying it
// rebuilds the deduplication state.
type catchUp struct {
	through uint64
	fetch   *Fetch
}

// Fetch asks for committed entries from the start of [From, Through].
type Fetch struct {
	Range uuid.UUID
	// Sources are tried in order. Any replica that has applied Through will do.
	Sources       []catalog.StoreID
	From, Through uint64
}

func (r *replica) beginCatchUp(m *raftpb.Message) {
	r.step(&raftpb.Message{Type: raftpb.MsgHeartbeat.Enum(), From: m.From, To: m.To, Term: m.Term})
	if r.noteRole(); r.term != m.GetTerm() {
		return
	}
	if r.catchUp == nil {
		r.catchUp = &catchUp{}
	}
	r.catchUp.through = max(r.catchUp.through, m.GetSnapshot().GetMetadata().GetIndex())
}

// pursue takes a catch-up's next step, and reports whether Raft has news.
func (r *replica) pursue() bool {
	c := r.catchUp
	switch {
	case c == nil || c.fetch != nil:
		return false
	case r.log.Commit >= c.through:
		r.catchUp = nil
		r.stepAppend(c.through, nil)
		return true
	case r.saving.latest != nil && r.set.writingBytes > maxInflightBytes:
		return false // until the disk has taken more
	}
	c.fetch = &Fetch{Range: r.Range.ID, Sources: r.sources(), From: r.log.Commit + 1, Through: c.through}
	r.set.effects.Fetches = append(r.set.effects.Fetches, c.fetch)
	return false
}

// sources lists the other live nodes that may hold the range, the owner's first.
func (r *replica) sources() (stores []catalog.StoreID) {
	for _, store := range append([]catalog.StoreID{r.storeOf(r.lead)}, r.Range.Stores...) {
		if store != r.set.Store && r.set.nodes[store].Live && !slices.Contains(stores, store) {
			stores = append(stores, store)
		}
	}
	return stores
}

// Fetched answers a Fetch, with no entries if it failed. The owner then starts
// the catch-up again.
func (s *Set) Fetched(f *Fetch, entries []*raftpb.Entry) {
	r, hosted := s.byRange[f.Range]
	if !hosted || r.stopped {
		return
	}
	if r.noteRole(); r.catchUp == nil || r.catchUp.fetch != f {
		return
	}
	if len(entries) == 0 || !s.canStore(entries) {
		r.catchUp = nil
		return
	}
	r.catchUp.fetch = nil
	r.stepAppend(f.From-1, entries)
}

// stepAppend gives Raft committed entries that follow a committed index.
func (r *replica) stepAppend(after uint64, entries []*raftpb.Entry) {
	r.step(&raftpb.Message{
		Type: raftpb.MsgApp.Enum(), From: new(uint64(r.lead)), To: new(uint64(r.ID)), Term: new(r.term),
		Index: new(after), LogTerm: new(r.log.termAt(after)), Entries: entries, Commit: new(after + uint64(len(entries))),
	})
}

// nudgeCatchUps has Raft repeat its snapshot messages, in case one was lost or a
// fetch failed. A follower that is busy fetching just learns a later goal.
func (r *replica) nudgeCatchUps() {
	for _, f := range r.followers() {
		if f.State == tracker.StateSnapshot {
			r.raft.ReportSnapshot(uint64(f.id), raft.SnapshotFailure)
		}
	}
}
