package replica

import (
	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// quorumLost reports whether so many voters' nodes have come back without their data
// that the rest can never commit again. An old copy cannot tell: its voters may be out of date.
func (r *replica) quorumLost() bool {
	mayVote := func(id ID) bool { return id == r.ID || r.placed(id) || r.set.guard.observed[r.storeOf(id)].Live }
	return !r.set.IsOldCopy() && !r.majority(mayVote)
}

// isSoleSurvivor reports whether this is the one voter left of a lost range.
func (r *replica) isSoleSurvivor() bool {
	for id := range r.state.Stores {
		if r.isVoter(id) && r.placed(id) != (id == r.ID) {
			return false
		}
	}
	return r.isVoter(r.ID) && r.quorumLost()
}

// Recover makes this replica the only voter of a lost range, with all of its log
// taken as committed. The other nodes are then refilled from it. Records that only
// the lost copies had are gone, so this is for an operator to ask for.
//
// The change is written as entries, so that every future replica replays it.
func (s *Set) Recover(id uuid.UUID) error {
	r, err := s.find(id)
	if err != nil {
		return err
	}
	r.drain()
	if !r.isSoleSurvivor() || r.writes.latest != nil {
		return api.Errorf(api.Unavailable, "the replica is not, or not yet, the range's only survivor").
			WithRemedy("run RECOVER FEED again to see how things stand")
	}
	// The tail may hold membership changes, which must be applied before the rest is worked out.
	r.restart(nil)
	var changes []*raftpb.ConfChangeV2
	if len(r.state.Conf.VotersOutgoing) > 0 {
		changes = append(changes, changeOf())
	}
	for _, voter := range r.state.Conf.Voters {
		if ID(voter) != r.ID {
			changes = append(changes, changeOf(single(raftpb.ConfChangeRemoveNode, ID(voter))))
		}
	}
	// A lost owner may have been some terms ahead, and epochs must not repeat.
	const termLeap = 1 << 10
	r.log.Bounds.Term += termLeap
	r.log.Vote = 0
	entries := make([]*raftpb.Entry, len(changes))
	for i, change := range changes {
		data, _ := proto.Marshal(change) // plain data always encodes
		entries[i] = &raftpb.Entry{
			Index: new(r.log.Last + 1 + uint64(i)),
			Term:  new(r.log.Bounds.Term),
			Type:  raftpb.EntryConfChangeV2.Enum(),
			Data:  data,
		}
	}
	r.restart(entries)
	r.seekOwner()
	return nil
}

// restart starts Raft afresh on the log and these entries, all taken as committed.
func (r *replica) restart(entries []*raftpb.Entry) {
	r.stepDown()
	r.log.Commit = r.log.Last + uint64(len(entries))
	r.save(entries, false, nil)
	r.startRaft()
	r.drain()
}
