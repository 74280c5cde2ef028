package replica

import (
	"slices"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// Raft assumes that no replica forgets. If one is started from an old copy while nobody who could tell is up, it and
// a lagging peer may commit other entries than the third replica has. Raft cannot see that fork: it takes any
// follower's committed entries for its own, and both sides may even have used the same term. So:
//
//   - Each owner draws a tag for its term. Two logs with the same term and tag at an index are equal up to there.
//   - No replica counts a vote or an acknowledgement from one that has committed an entry which it lacks. So only
//     replicas on the same side of a fork make a majority, and at most one side has one.
//   - An owner tells a replica that it is on the wrong side only after a majority has confirmed the owner.
//
// A replica that holds a record has also stored that the first entry of the record's term is committed, since the
// owner proposes nothing sooner. So a side that has acknowledged a record cannot be won over to the other.

// Point names an entry, and with it the whole log up to there.
type Point struct {
	Index uint64 `json:"index"`
	Term  uint64 `json:"term"`
	Tag   uint64 `json:"tag"`
}

// Conflict is a follower's objection that it holds a Point which its owner may lack, or the owner's verdict on that.
type Conflict struct {
	From    ID   `json:"from"`
	To      ID   `json:"to"`
	Verdict bool `json:"verdict,omitempty"`
	// Forgot is another objection, with no Point: the follower is an old copy that has been let back in, and lacks
	// entries which it acknowledged to this owner.
	Forgot bool `json:"forgot,omitempty"`
	// Term is that of the message which the follower objects to.
	Term  uint64 `json:"term"`
	Point Point  `json:"point"`
}

var errForked = &rpc.RedirectError{Reason: "a replica has another history than its range's majority"}

// tagElection fills in the empty entry with which Raft begins a term. The Ready's messages share that entry, and
// none of them has left yet, so no replica can store it without the tag.
func (r *replica) tagElection(entries []*raftpb.Entry) {
	if r.role != raft.StateLeader || r.log.termAt(r.log.Last) == r.term {
		return
	}
	for _, e := range entries {
		if e.GetTerm() == r.term && entry.IsElection(e) {
			e.Data = entry.Election(r.set.Rand.Uint64() | 1)
		}
	}
}

// pointOf gives the Point that a message relies on or vouches for. It is not ok if the replica has since moved to
// a later term, and its log may no longer be the one that the message speaks of. Raft can do without such a message.
func (r *replica) pointOf(m *raftpb.Message) (p Point, ok bool) {
	switch kind := m.GetType(); {
	case kind == raftpb.MsgApp:
		p = r.log.pointAt(m.GetIndex())
	case kind == raftpb.MsgHeartbeat:
		p = r.log.pointAt(m.GetCommit())
	case kind == raftpb.MsgSnap:
		p = r.log.pointAt(m.GetSnapshot().GetMetadata().GetIndex())
	case countsForQuorum(m):
		p = r.log.pointAt(r.log.Commit)
	default:
		return p, true
	}
	return p, m.GetTerm() >= r.log.Bounds.Term
}

// countsForQuorum reports whether a message would count towards its receiver's majority.
func countsForQuorum(m *raftpb.Message) bool {
	switch m.GetType() {
	case raftpb.MsgAppResp, raftpb.MsgHeartbeatResp:
		return true
	case raftpb.MsgVoteResp, raftpb.MsgPreVoteResp:
		return !m.GetReject()
	}
	return false
}

// sameHistory reports whether Raft may be given a message. If not, it starts what will settle the matter.
func (r *replica) sameHistory(m *raftpb.Message, p Point) bool {
	from := ID(m.GetFrom())
	kind := m.GetType()
	if countsForQuorum(m) {
		// A replica in a later term may have committed more. Its answer only deposes this one.
		later := m.GetTerm() > r.log.Bounds.Term && kind != raftpb.MsgPreVoteResp
		if later || r.log.holds(p) {
			return true
		}
		r.resolveConflict(Conflict{From: from, Term: m.GetTerm(), Point: p})
		return false
	}
	conflictAt := r.log.Commit
	conflicts := false
	switch {
	case m.GetTerm() < r.log.Bounds.Term:
		// Raft only tells the sender of the later term.
	case kind == raftpb.MsgHeartbeat:
		// An owner names only an entry that this replica has acknowledged.
		conflicts = !r.log.holds(p)
	case kind == raftpb.MsgApp:
		var start TermStart
		start, conflicts = r.log.findTagMismatch(p, m.GetEntries())
		conflictAt = max(conflictAt, start.Index)
		if conflicts && r.mayGiveUp(start, from, m.GetTerm()) {
			r.giveUp(start)
			return false // the owner will send it again
		}
	}
	if conflicts {
		r.sendConflict(Conflict{To: from, Term: m.GetTerm(), Point: r.log.pointAt(conflictAt)})
	}
	return !conflicts
}

// mayGiveUp reports whether the replica may drop a term of its own for an owner that has that term from another. If
// it does not know the term's first entry to be committed, it has no record of that term or a later one. Raft would
// overwrite those entries itself, could it tell the two terms apart. Were they kept, an owner that needs this replica
// for its majority could neither use it nor give a verdict on it.
func (r *replica) mayGiveUp(own TermStart, owner ID, term uint64) bool {
	r.noteRole()
	followsOwner := r.lead == owner && r.term == term && r.log.Bounds.Term == r.term
	uncommitted := own.Index > r.raft.BasicStatus().GetCommit()
	return followsOwner && uncommitted && r.log.termAt(r.log.Last) < r.term
}

func (r *replica) giveUp(own TermStart) {
	r.log.truncate(own.Index - 1)
	r.reload(Write{Terms: termsThrough(r.log.terms, r.log.Last)})
}

// findTagMismatch finds a term that both this log and an append have, but from different owners.
func (l *log) findTagMismatch(after Point, entries []*raftpb.Entry) (own TermStart, found bool) {
	differs := func(term, tag uint64) bool {
		own, found = l.startOf(term)
		return found && own.Tag != tag
	}
	if differs(after.Term, after.Tag) {
		return own, true
	}
	term := after.Term
	for _, e := range entries {
		if e.GetTerm() != term && differs(e.GetTerm(), entry.TagOf(e)) {
			return own, true
		}
		term = e.GetTerm()
	}
	return TermStart{}, false
}

func (r *replica) sendConflict(c Conflict) {
	c.From = r.ID
	if store := r.storeOf(c.To); r.set.nodes[store].Live {
		r.set.emit(Message{Peer: store, Range: r.Range.ID, Conflict: &c})
	}
}

func (s *Set) receiveConflict(m Message) {
	r := s.byRange[m.Range]
	c := *m.Conflict
	switch {
	case r == nil || r.stopped || r.ID != c.To:
	case c.Forgot:
		r.endTerm(c)
	case !c.Verdict:
		r.resolveConflict(c)
	case r.log.holds(c.Point):
		s.Log.Error("a replica has entries that its range has gone on without; it will be set aside and refilled",
			"feed", r.Range.Parent, "range", r.Range.ID, "last_ingest_time_ns", r.state.Head.Last)
		r.stop()
		s.guard.forked = append(s.guard.forked, r)
	}
}

// endTerm has an owner step down. Within a term Raft never lowers what it believes a follower to hold, so it would
// not send the forgotten entries again. The next owner believes nothing, and finds out.
func (r *replica) endTerm(c Conflict) {
	if r.leading != nil && c.Term == r.term {
		r.step(r.messageFrom(c.From, raftpb.MsgAppResp, r.term+1))
	}
}

// resolveConflict gives the verdict on a follower, if this is an owner that lacks its Point.
//
// Each side of a fork lacks something of the other's, so an owner on the wrong side comes here too. Its verdict would
// stop a replica of the majority. It never gives one: sameHistory drops the answers from the other side, so its quorum
// is not confirmed.
func (r *replica) resolveConflict(c Conflict) {
	o := r.owner()
	if o == nil || c.Term != r.term || r.log.holds(c.Point) || slices.Contains(r.leading.resolving, c.From) {
		return
	}
	leading := r.leading
	leading.resolving = append(leading.resolving, c.From)
	o.whenConfirmed(func(err error) {
		leading.resolving = slices.DeleteFunc(leading.resolving, func(id ID) bool { return id == c.From })
		if err == nil {
			r.sendConflict(Conflict{To: c.From, Verdict: true, Point: c.Point})
		}
	})
}

// Fetchable is Readable for another replica, which may take entries only from its own side of a fork.
func (s *Set) Fetchable(f Fetch) (Retained, error) {
	kept, err := s.Readable(f.Range, f.Through)
	if err == nil && !s.byRange[f.Range].log.holds(f.Holding) {
		return Retained{}, errForked
	}
	return kept, err
}

// Refetch asks the other replicas for committed entries that this one has but cannot read. It has no Sources if
// there is nobody to ask.
func (s *Set) Refetch(rng uuid.UUID, from, through uint64) Fetch {
	f := Fetch{Range: rng, From: from, Through: through}
	if r, ok := s.byRange[rng]; ok {
		f.Sources = r.sources()
		f.Holding = r.log.pointAt(through)
	}
	return f
}
