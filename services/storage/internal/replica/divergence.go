package replica

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

// A store has diverged if it is an old copy, or has a replica on the wrong side of a fork. It then has to become a new
// member, which gives up all its data. Several stores may have diverged at once:
//
//  1. Stores A and B of a range are each restored from their own backup, and both are found out.
//  2. Each counts on the other two, and gives up its data.
//  3. C alone is left, and the range can never commit again.
//
// So a store first asks the owner of each of its ranges whether the range has a majority without it. The owner counts
// only followers that are live and have acknowledged an entry of its term. An old copy is live to nobody, and the
// acknowledgements of a forked replica are dropped, so neither A nor B is counted in the other's favour.

const (
	// The question is repeated every removalCheckTicks, for up to maxRemovalChecks ranges at a time.
	removalCheckTicks = 5
	maxRemovalChecks  = 1024
)

// RemovalCheck is that question, or the owner's yes. There is no other answer.
type RemovalCheck struct {
	Granted bool `json:"granted,omitempty"`
}

// Divergence says why a store has to become a new member, if it has.
type Divergence struct {
	OldCopy bool
	// Forked are the Feeds of which it has entries that their ranges have gone on without.
	Forked []uuid.UUID
	// Replaceable says that it has diverged, and that each of its ranges can do without it.
	Replaceable bool
}

// Divergence is cheap unless the store has diverged, when it looks at every replica.
func (s *Set) Divergence() Divergence {
	d := Divergence{OldCopy: s.IsOldCopy()}
	for _, r := range s.guard.forked {
		d.Forked = append(d.Forked, r.Range.Parent)
	}
	slices.SortFunc(d.Forked, catalog.CompareIDs)
	d.Forked = slices.Compact(d.Forked)
	d.Replaceable = s.hasDiverged() && !slices.ContainsFunc(s.all, (*replica).needed)
	return d
}

func (s *Set) hasDiverged() bool { return s.IsOldCopy() || len(s.guard.forked) > 0 }

// needed reports whether the range might not do without this replica. A successor that the catalog lacks is either
// so new that its parent answers for it, or began on the wrong side of a fork and will never have an owner.
func (r *replica) needed() bool {
	_, known := r.set.catalog.Ranges.Get(r.Range.ID)
	return !r.removable && (known || r.Range.Parents == nil)
}

func (s *Set) sendRemovalChecks() {
	asked := 0
	for i := range s.all {
		// Each round starts further on, so that ranges which never answer keep no others from being asked.
		r := s.all[(i+s.ticks/removalCheckTicks*maxRemovalChecks)%len(s.all)]
		if !r.needed() {
			continue
		}
		asked++
		if asked > maxRemovalChecks {
			return
		}
		r.removable = r.hasQuorumWithout(s.Store)
		for _, store := range r.Range.Holders() {
			if store != s.Store && s.guard.observed[store].Live {
				s.emit(Message{Peer: store, Range: r.Range.ID, RemovalCheck: &RemovalCheck{}})
			}
		}
	}
}

func (s *Set) receiveRemovalCheck(m Message) {
	switch r := s.byRange[m.Range]; {
	case r == nil:
	case m.RemovalCheck.Granted:
		r.removable = s.hasDiverged()
	case r.hasQuorumWithout(m.Peer):
		s.emit(Message{Peer: m.Peer, Range: m.Range, RemovalCheck: &RemovalCheck{Granted: true}})
	}
}

// hasQuorumWithout reports whether this is the range's owner, and has a majority that is live and in step without
// a store.
func (r *replica) hasQuorumWithout(store catalog.StoreID) bool {
	if r.owner() == nil {
		return false
	}
	inStep := map[ID]bool{r.ID: true}
	for _, f := range r.followers() {
		inStep[f.id] = f.Live && f.Match >= r.termStart()
	}
	return r.majority(func(id ID) bool { return inStep[id] && r.storeOf(id) != store })
}
