package replica

import (
	"slices"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
)

// An owner never reads its disk for a follower. When one needs entries that have
// left memory, Raft sends it a snapshot message, which here only says how far the
// log is committed. The follower fetches those entries itself, a bounded chunk at
// a time on a connection of their own, and gives them to Raft as the appends that
// its owner would have sent. So every chunk is durable progress, and applying it
// rebuilds the deduplication state. Only if they have expired is it sent a Snapshot.
type catchUp struct {
	through Point
	fetch   *Fetch
}

// Fetch asks for committed entries from the start of [From, Through].
type Fetch struct {
	Range uuid.UUID `json:"range"`
	// Sources are tried in order. Any replica that has applied Through will do.
	Sources []catalog.StoreID `json:"-"`
	From    uint64            `json:"from"`
	Through uint64            `json:"through"`
	// Holding is an entry that the source must have too.
	Holding Point `json:"holding"`
	// RequestsAfter, if set, asks instead for a page of the request ids in the
	// range's key windows.
	RequestsAfter *uuid.UUID `json:"requests_after,omitempty"`
	// Move marks a new replica's Fetch, which no quorum is waiting for.
	Move bool `json:"-"`
}

// Fetched answers a Fetch. One of its fields is set, or none after the last request id.
type Fetched struct {
	Entries  []*raftpb.Entry `json:"-"`
	Snapshot *Snapshot       `json:"snapshot,omitempty"`
	Requests []dedup.Request `json:"requests,omitempty"`
}

func (r *replica) beginCatchUp(m *raftpb.Message, through Point) {
	// Raft never sees the message, so it cannot reject one from a deposed owner. The heartbeat has it check the term.
	r.hearOwner(ID(m.GetFrom()), m.GetTerm())
	if r.term != m.GetTerm() {
		return
	}
	if r.catchUp == nil {
		r.catchUp = &catchUp{}
	}
	if through.Index > r.catchUp.through.Index {
		r.catchUp.through = through
	}
}

// hearOwner tells Raft of an owner, by way of a heartbeat. Raft ignores one from an earlier term.
func (r *replica) hearOwner(owner ID, term uint64) {
	r.step(r.messageFrom(owner, raftpb.MsgHeartbeat, term))
	r.noteRole()
}

// messageFrom makes a message to this replica, in the name of another.
func (r *replica) messageFrom(from ID, kind raftpb.MessageType, term uint64) *raftpb.Message {
	return &raftpb.Message{Type: kind.Enum(), From: new(uint64(from)), To: new(uint64(r.ID)), Term: new(term)}
}

// advanceCatchUp takes a catch-up's next step, and reports whether Raft has news.
func (r *replica) advanceCatchUp() bool {
	c := r.catchUp
	if r.copying != nil && r.copying.onto != r.log.Last {
		r.copying = nil // an owner still had the entries in memory
	}
	switch {
	case c == nil || c.fetch != nil:
		return false
	case r.log.Commit >= c.through.Index:
		r.catchUp = nil
		r.stepAppend(r.log.Commit, nil)
		return true
	case r.writes.latest != nil && r.set.writingBytes > maxInflightBytes:
		return false // until the disk has taken more
	}
	f := &Fetch{
		Range: r.Range.ID, Sources: r.sources(), Move: !r.isVoter(r.ID),
		From: r.log.Commit + 1, Through: c.through.Index, Holding: c.through,
	}
	if r.copying != nil && !r.copying.fillNextFetch(f) {
		r.install()
		return true
	}
	c.fetch = f
	r.set.effects.Fetches = append(r.set.effects.Fetches, f)
	return false
}

// sources lists the other live nodes that may hold the range, the owner's first.
func (r *replica) sources() (stores []catalog.StoreID) {
	for _, store := range append([]catalog.StoreID{r.storeOf(r.lead)}, r.Range.Holders()...) {
		if store != r.set.Store && r.set.nodes[store].Live && !slices.Contains(stores, store) {
			stores = append(stores, store)
		}
	}
	return stores
}

// Fetched answers a Fetch. After a failure, the owner starts the catch-up again.
func (s *Set) Fetched(f *Fetch, got Fetched, failure error) {
	r, hosted := s.byRange[f.Range]
	if !hosted {
		return
	}
	// The answer is given to Raft in the name of the present owner, which may have changed since the Fetch began:
	//
	//  1. Owner A starts a catch-up, and the Fetch is slow.
	//  2. A message from a new owner, B, is stepped. Raft is in B's term, but r.lead and r.term still name A.
	//  3. The answer arrives, before the next Drain.
	//
	// Draining first notes the new role, which ends the catch-up. The answer then matches no Fetch, and is dropped.
	r.drain()
	if r.stopped || r.catchUp == nil || r.catchUp.fetch != f {
		return
	}
	r.catchUp.fetch = nil
	r.markDirty()
	switch {
	case failure != nil || !s.canStore(got.Entries):
		if r.copying != nil && r.copying.state.Applied > r.catchUp.through.Index {
			r.copying = nil // a new owner may need this replica before it can commit that far
		}
		r.catchUp = nil
	case got.Snapshot != nil:
		r.beginCopy(*got.Snapshot)
	case r.copying != nil:
		r.copy(f, got)
	case f.From <= r.log.Commit+1 && len(got.Entries) > 0:
		r.appendFetched(f.From-1, got.Entries)
	}
}

// appendFetched first looks for a term that this log has from another owner, whose entries Raft would keep as equal.
func (r *replica) appendFetched(after uint64, entries []*raftpb.Entry) {
	own, differs := r.log.findTagMismatch(r.log.pointAt(after), entries)
	switch {
	case !differs:
		r.stepAppend(after, entries)
	case r.mayGiveUp(own, r.lead, r.term):
		r.giveUp(own) // the catch-up goes on from there
	default:
		r.catchUp = nil
		r.sendConflict(Conflict{To: r.lead, Term: r.term, Point: r.log.pointAt(max(r.log.Commit, own.Index))})
	}
}

// stepAppend gives Raft committed entries that follow a committed index. Every owner's log has all committed entries,
// so this is an append that the present owner could have sent, whichever replica they came from.
func (r *replica) stepAppend(after uint64, entries []*raftpb.Entry) {
	m := r.messageFrom(r.lead, raftpb.MsgApp, r.term)
	m.Index = new(after)
	m.LogTerm = new(r.log.termAt(after))
	m.Entries = entries
	m.Commit = new(after + uint64(len(entries)))
	r.step(m)
}

// retryCatchUps has Raft repeat its snapshot messages, in case one was lost or a
// fetch failed. A follower that is busy fetching just learns a later goal.
func (r *replica) retryCatchUps() {
	for _, f := range r.followers() {
		if f.State == tracker.StateSnapshot {
			r.raft.ReportSnapshot(uint64(f.id), raft.SnapshotFailure)
		}
	}
}
