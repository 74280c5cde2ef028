package replica

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Ranges lists the ranges that have a replica here.
func (s *Set) Ranges() []uuid.UUID {
	ids := make([]uuid.UUID, len(s.all))
	for i, r := range s.all {
		ids[i] = r.Range.ID
	}
	return ids
}

// Report describes the range's replica here.
func (s *Set) Report(id uuid.UUID) (storagerpc.ReplicaReport, error) {
	r, err := s.find(id)
	if err != nil {
		return storagerpc.ReplicaReport{}, err
	}
	kept := r.state.kept()
	return storagerpc.ReplicaReport{
		Store: s.Store, Owner: r.storeOf(r.lead), Epoch: r.term, Voters: r.voters(),
		Last: r.log.Last, Applied: r.state.Applied,
		Head: r.state.Head.message(), Records: kept.Records, Bytes: kept.Bytes, Survivor: r.isSoleSurvivor(),
	}, nil
}

// Behind counts the ranges placed here that this node could not help to commit:
// it is not their voter yet, has not heard from their owner, or is catching up.
func (s *Set) Behind() int {
	behind := 0
	for _, row := range s.awaited {
		if slices.Contains(row.Stores, s.Store) {
			behind++
		}
	}
	for _, r := range s.all {
		if r.placed(r.ID) && !r.canHelpCommit() {
			behind++
		}
	}
	return behind
}

// canHelpCommit reports whether the replica is a voter that has an owner, and has applied an entry of that owner's.
func (r *replica) canHelpCommit() bool {
	// In joint consensus the old voters must still agree, and this is not one of them.
	voting := r.isVoter(r.ID) && len(r.state.Conf.VotersOutgoing) == 0
	caughtUp := r.catchUp == nil && r.log.termAt(r.state.Applied) == r.term
	return !r.stopped && r.lead != 0 && voting && caughtUp
}

// PendingHandovers counts the ranges that this node owns and could hand over.
func (s *Set) PendingHandovers() (pending int) {
	for _, r := range s.all {
		if r.leading == nil {
			continue
		}
		if _, wanted := r.transferTarget(); wanted {
			pending++
		}
	}
	return pending
}

// Holding sums up the replicas here.
func (s *Set) Holding() api.Holding {
	holding := api.Holding{SafeToRemove: len(s.all) == 0, RangesBehind: s.Behind(), OldCopy: s.IsOldCopy()}
	for _, r := range s.all {
		if r.Range.Purpose != catalog.ForProgress {
			kept := r.state.kept()
			holding.StreamCount++
			holding.RecordCount += kept.Records
			holding.BytesOnDisk += kept.Bytes
		}
	}
	return holding
}
