package replica

import (
	"maps"
	"slices"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

// A Raft id is given state on a store at most once. Otherwise this could happen:
//
//  1. Replica 2 votes for replica 1 in term 5, and is then removed from this store.
//  2. The catalog places the range here again.
//  3. A delayed request from replica 3, for a vote in term 5, arrives and makes replica 2 anew, empty.
//  4. It votes a second time, and term 5 has two owners.
//
// So a removed replica leaves its Descriptor behind, and messages to that id or an earlier one make nothing.

// maxEarlyPreVotes bounds those kept for ranges that are about to start here.
const maxEarlyPreVotes = 1024

// Restore brings back a replica from disk.
func (s *Set) Restore(saved Saved) {
	if saved.Gone {
		s.gone[saved.Range.ID] = saved.Descriptor
		return
	}
	s.start(saved)
}

// Follow tells the Set what has changed in the catalog. It acts only on rows that are there,
// and on drops that the catalog can prove, so a control that has lost its data deletes nothing.
func (s *Set) Follow(state catalog.State, since catalog.Change) {
	s.catalog = state
	for row := range state.Ranges.Since(since) {
		s.assign(row)
	}
	s.forgetProgress(since)
	dropped := s.droppedFeeds(since)
	if len(dropped) == 0 {
		return
	}
	maps.DeleteFunc(s.awaited, func(_ uuid.UUID, row catalog.Range) bool { return dropped[row.Parent] })
	// A dropped Feed may have ranges that control had yet to hear of.
	for _, r := range slices.Clone(s.all) {
		if dropped[r.Range.Parent] {
			s.remove(r)
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(s.gone), catalog.CompareIDs) {
		if d := s.gone[id]; dropped[d.Range.Parent] {
			delete(s.gone, id)
			s.queue(Write{Range: id, Feed: d.Range.Parent, Forget: true}, &pendingWrite{})
		}
	}
}

// droppedFeeds includes every Feed of this store's that has been dropped after a Change.
func (s *Set) droppedFeeds(since catalog.Change) map[uuid.UUID]bool {
	dropped := map[uuid.UUID]bool{}
	for feed := range s.catalog.Feeds.Since(since) {
		if feed.Dropped {
			dropped[feed.ID] = true
		}
	}
	if s.catalog.Forgotten <= since {
		return dropped
	}
	// The node has missed tombstones that are gone by now, so it asks about all that it has.
	ask := func(feed uuid.UUID) {
		if s.catalog.IsDropped(feed) {
			dropped[feed] = true
		}
	}
	for _, r := range s.all {
		ask(r.Range.Parent)
	}
	for _, d := range s.gone {
		ask(d.Range.Parent)
	}
	for _, row := range s.awaited {
		ask(row.Parent)
	}
	return dropped
}

// assign makes, updates or removes the replica here, as a row of the catalog has it.
func (s *Set) assign(row catalog.Range) {
	r, hosted := s.byRange[row.ID]
	_, wasHere := s.gone[row.ID]
	delete(s.awaited, row.ID)
	switch founder := slices.Index(row.Founders, s.Store); {
	case hosted && row.Dropped:
		s.remove(r)
	case hosted && row.Generation < max(r.Range.Generation, r.state.Settled):
		// The row is older than what is known here.
	case hosted && !slices.Contains(row.Holders(), s.Store):
		s.remove(r)
	case hosted:
		r.redescribe(row)
	case row.Dropped || !slices.Contains(row.Holders(), s.Store):
	case founder >= 0 && !wasHere && row.Parents == nil:
		s.create(Descriptor{Range: row, ID: ID(founder + 1)}, NewState(row.Founders))
	default:
		s.awaited[row.ID] = row
	}
}

func (s *Set) create(d Descriptor, state State) *replica {
	saved := Saved{Descriptor: d, State: state, Terms: []TermStart{}}
	if state.Applied > 0 {
		saved.Terms = []TermStart{{Index: state.Applied, Term: 1}}
		saved.Bounds = Bounds{Term: 1, Commit: state.Applied, Last: state.Applied}
	}
	delete(s.awaited, d.Range.ID)
	r := s.start(saved)
	r.write(Write{Descriptor: &d, Terms: slices.Clone(saved.Terms), Checkpoint: r.state.Encode()}, nil)
	if state.Applied > 0 {
		r.hideUntilWritten()
	}
	if early, ok := s.earlyPreVotes[d.Range.ID]; ok {
		delete(s.earlyPreVotes, d.Range.ID)
		r.receive(early)
	}
	return r
}

func (s *Set) remove(r *replica) {
	r.stop()
	delete(s.byRange, r.Range.ID)
	s.all = slices.DeleteFunc(s.all, func(other *replica) bool { return other == r })
	r.Gone = true
	if r.state.ended() {
		r.Successor = r.state.Successors[0].ID
	}
	s.gone[r.Range.ID] = r.Descriptor
	r.write(Write{Descriptor: new(r.Descriptor)}, nil)
}

// addressee finds or makes the replica that a message is for.
func (s *Set) addressee(m Message) *replica {
	to := ID(m.Raft.GetTo())
	r := s.byRange[m.Range]
	if r != nil && to > r.ID && fromOwner(m.Raft) {
		// The group has removed this replica, and added the store anew.
		s.remove(r)
		s.awaited[m.Range] = r.Range
		r = nil
	}
	switch row, awaited := s.awaited[m.Range]; {
	case r != nil:
	case !awaited || s.inherits(row) && int(to) <= len(row.Founders): // a later id inherits nothing
		// A successor's first campaign races its start here. Losing it would stall appends.
		if m.Raft.GetType() == raftpb.MsgPreVote && len(s.earlyPreVotes) < maxEarlyPreVotes {
			s.earlyPreVotes[m.Range] = m
		}
	case to <= s.gone[m.Range].ID:
	case row.Parents == nil:
		r = s.create(Descriptor{Range: row, ID: to}, NewState(row.Founders))
	default:
		// It has no voters, and so cannot campaign, until it is sent a snapshot.
		r = s.create(Descriptor{Range: row, ID: to}, NewState(nil))
	}
	return r
}

func fromOwner(m *raftpb.Message) bool {
	return m.GetType() == raftpb.MsgApp || m.GetType() == raftpb.MsgHeartbeat || m.GetType() == raftpb.MsgSnap
}
