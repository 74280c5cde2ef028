package replica

import (
	"fmt"
	"slices"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
	"google.golang.org/protobuf/proto"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// moving reports whether the catalog has a placement that the group has yet to reach.
// An owner whose catalog is behind the log steers nowhere.
func (r *replica) moving() bool { return r.Range.Generation > r.state.Settled }

// reconcileMembership moves the group one step towards the catalog's placement, once the last step has been applied.
// One that is dropped is proposed again.
//
// A step is worked out from the applied State. One that followed a step in flight would start from members that are out
// of date, and could log the Generation as reached while they are about to change. Nor do the members change while a
// merge is on offer: the offer has named the successor's voters, and each of them needs its replica of this range.
func (r *replica) reconcileMembership() {
	o := r.leading.owner
	stepInFlight := r.leading.confChangePending || o.shape.Settled > r.state.Settled
	if !r.moving() || stepInFlight || o.shape.Offer != nil {
		return
	}
	if change := r.nextMembership(); change != nil {
		err := r.raft.ProposeConfChange(change)
		r.leading.confChangePending = err == nil
		return
	}
	if r.hasOnlyVoters() && catalog.SameStores(r.voters(), r.Range.Stores) {
		_ = o.reshape(entry.Change{Settle: r.Range.Generation})
	}
}

// hasOnlyVoters reports whether the group has no learners, and is not in joint consensus.
func (r *replica) hasOnlyVoters() bool {
	return len(r.state.Conf.Learners)+len(r.state.Conf.VotersOutgoing) == 0
}

// nextMembership copies first and swaps after: a new store becomes a learner
// under a new id, and takes a voter's place only once it has caught up.
func (r *replica) nextMembership() *raftpb.ConfChangeV2 {
	if len(r.state.Conf.VotersOutgoing) > 0 {
		return changeOf() // Raft leaves joint consensus by itself, but not during a handover
	}
	followers := r.followers()
	for _, f := range followers {
		switch {
		case !f.IsLearner:
		case !r.placed(f.id):
			return changeOf(single(raftpb.ConfChangeRemoveNode, f.id))
		case f.Live && f.State == tracker.StateReplicate && f.Match+1 >= r.log.firstCached():
			return r.promotion(f.id, followers)
		}
	}
	for _, store := range r.Range.Stores {
		isOnStore := func(f follower) bool { return r.storeOf(f.id) == store }
		member := store == r.set.Store || slices.ContainsFunc(followers, isOnStore)
		if !member && r.set.nodes[store].Live {
			change := changeOf(single(raftpb.ConfChangeAddLearnerNode, ID(len(r.state.Stores)+1)))
			change.Context = store[:]
			return change
		}
	}
	return nil
}

func (r *replica) promotion(learner ID, followers []follower) *raftpb.ConfChangeV2 {
	promote := single(raftpb.ConfChangeAddNode, learner)
	// A dead voter goes ahead of a live one, whose vote is needed meanwhile.
	for _, live := range []bool{false, true} {
		for _, f := range followers {
			if !f.IsLearner && !r.placed(f.id) && f.Live == live {
				return changeOf(promote, single(raftpb.ConfChangeRemoveNode, f.id))
			}
		}
	}
	if !r.placed(r.ID) && len(r.state.Conf.Voters) > 1 {
		return changeOf(promote, single(raftpb.ConfChangeRemoveNode, r.ID))
	}
	return changeOf(promote)
}

func single(kind raftpb.ConfChangeType, id ID) *raftpb.ConfChangeSingle {
	return &raftpb.ConfChangeSingle{Type: kind.Enum(), NodeId: new(uint64(id))}
}

func changeOf(changes ...*raftpb.ConfChangeSingle) *raftpb.ConfChangeV2 {
	return &raftpb.ConfChangeV2{Changes: changes}
}

func (r *replica) applyMembership(raw *raftpb.Entry) error {
	change := &raftpb.ConfChangeV2{}
	if err := proto.Unmarshal(raw.GetData(), change); err != nil {
		return fmt.Errorf("decoding the membership change at entry %d: %w", raw.GetIndex(), err)
	}
	if store, err := uuid.FromBytes(change.GetContext()); err == nil {
		r.state.Stores[ID(change.GetChanges()[0].GetNodeId())] = store
	}
	r.state.Conf = r.raft.ApplyConfChange(change)
	if r.leading != nil {
		r.leading.confChangePending = false
	}
	r.startHeartbeats()
	r.wake()
	return nil
}
