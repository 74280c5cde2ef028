package replica

import (
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

// A follower has no election timer. It trusts its owner for as long as the
// owner's node is live, so an idle range is silent and a busy CPU deposes nobody.
// Only a replica without an owner counts ticks.
const (
	// turnTicks apart, the voters take their first turns to campaign.
	turnTicks = 3
	// The wait between campaigns doubles up to maxBackoff times, so that a slow
	// disk gets the time to store its vote.
	maxBackoff = 4
	// When a node dies or returns, thousands of ranges want a new owner at once.
	// maxTurnovers of them may begin in a tick, and none while maxBacklog Writes
	// wait, so that votes are answered before they time out. A range that somebody
	// is calling on goes first.
	maxOwnerChanges = 128
	maxBacklog      = 512
)

// election is the state of a replica that has no owner.
type election struct {
	// countdown is the ticks until its next campaign, which is due once that is negative.
	countdown int
	attempts  int
	// wanted is set once a call has found no owner.
	wanted bool
}

// admitOwnerChange reports whether one more range may begin to change owner now.
func (s *Set) admitOwnerChange() bool {
	s.ownerChanges++
	return s.ownerChanges <= maxOwnerChanges && len(s.writing) < maxBacklog
}

// wantOwner lets the replica campaign out of turn.
func (r *replica) wantOwner() {
	if r.lead == 0 && !r.election.wanted {
		r.election.wanted = true
		if r.election.countdown < 0 {
			r.tickElection()
		}
	}
}

// seekOwner campaigns at once if this is the first live voter in the catalog's
// order, and else waits its turn.
func (r *replica) seekOwner() {
	ahead := 0
	for _, store := range r.Range.Stores {
		if store == r.set.Store {
			break
		}
		if status := r.set.nodes[store]; status.Live && !status.Leaving {
			ahead++
		}
	}
	r.election = election{countdown: 2 * turnTicks * ahead}
	r.wake()
	if ahead == 0 {
		r.tickElection()
	}
}

// awaitOwner gives an election that another replica has begun the time to finish.
func (r *replica) awaitOwner() {
	if r.election.countdown <= 0 {
		r.election = election{countdown: 2*turnTicks + r.set.Rand.IntN(turnTicks)}
	}
	r.wake()
}

func (r *replica) tickElection() (awake bool) {
	if r.lead != 0 {
		r.election = election{}
		return false
	}
	if !r.isVoter(r.ID) {
		r.announceRemoval()
		return false
	}
	if !r.quorumLive() {
		return false // until a node's status changes
	}
	// While this node is overloaded the others probably are, and have not failed to take their turns.
	if !r.set.overloaded || r.election.wanted || r.election.countdown == 0 {
		r.election.countdown--
	}
	if r.election.countdown < 0 && (r.election.wanted || r.set.admitOwnerChange()) {
		wait := turnTicks << min(r.election.attempts, maxBackoff)
		r.election.countdown = wait/2 + r.set.Rand.IntN(wait)
		r.election.attempts++
		_ = r.raft.Campaign() // a local message is never refused
		r.markDirty()
	}
	return true
}

// announceRemoval tells the voters not to wait for this replica. If it was removed while
// it owned the range, its node is still live, and it will never ask for a vote.
func (r *replica) announceRemoval() {
	for _, id := range r.state.Conf.Voters {
		r.deliver(&raftpb.Message{Type: raftpb.MsgForgetLeader.Enum(), From: new(uint64(r.ID)), To: new(id)})
	}
}

func (r *replica) handleRemovalOf(id ID) {
	r.noteRole()
	if id == r.lead {
		r.forgetOwner()
		r.seekOwner()
	}
}

// forgetOwner lets the replica vote again. Raft ignores requests for votes until an election timeout has passed without
// word from the leader, and for a follower, which is never ticked, that is never. Forgetting too soon is safe: it can
// cost an election, but no read here relies on a leader's lease.
func (r *replica) forgetOwner() {
	_ = r.raft.ForgetLeader() // a local message is never refused
	r.markDirty()
	r.noteRole()
}

func (r *replica) askedToVote(m *raftpb.Message) {
	// An owner that asks for votes has restarted or stepped down, and nothing else would tell its followers:
	//
	//  1. Owner A restarts so quickly that its node is never suspected.
	//  2. B and C still follow A, so they ignore its requests for votes, and never campaign themselves.
	//  3. The range has no owner for as long as A's node stays live.
	r.noteRole()
	if ID(m.GetFrom()) == r.lead {
		r.forgetOwner()
	}
	// A sleeping owner must answer with heartbeats, or the asker never learns of it.
	r.startHeartbeats()
	r.step(m)
	if m.GetType() == raftpb.MsgVote {
		r.election.countdown = max(r.election.countdown, 2*turnTicks)
	}
}

func (r *replica) nodeChanged(store catalog.StoreID) {
	if r.stopped {
		return
	}
	if !slices.Contains(r.Range.Stores, store) && !r.knows(store) {
		return
	}
	r.noteRole()
	switch {
	case r.leading != nil:
		r.followerChanged(store)
	case r.lead == 0:
		r.seekOwner()
	case !r.statusOf(r.lead).Live:
		r.forgetOwner()
		r.seekOwner()
	}
}

// knows reports whether a store has, or has had, a replica of the range.
func (r *replica) knows(store catalog.StoreID) bool {
	for _, known := range r.state.Stores {
		if known == store {
			return true
		}
	}
	return r.senderStores[r.lead] == store
}
