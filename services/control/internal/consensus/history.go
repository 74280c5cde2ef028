package consensus

import (
	"fmt"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
)

// Holds reports whether the group's history has passed through a Point that someone has seen committed.
func (t Term) Holds(p command.Point) (bool, error) {
	if t.fsm.lineage.Load().Holds(p) {
		return true, nil
	}
	// A follower may have applied an entry ahead of its leader, or have had it from a later one.
	if t.raft.Barrier(callTimeout).Error() != nil {
		return false, errDeposed
	}
	return t.fsm.lineage.Load().Holds(p), nil
}

// Reached is the last Point that this voter has applied.
func (g *Group) Reached() command.Point { return g.fsm.lineage.Load().Now }

// Agreed is the last Point given to Agree, in this run or an earlier one. Raft does not remember what was
// committed, so after a restart it would replace such entries without a word.
func (g *Group) Agreed() command.Point { return g.store.marks.agreedPoint() }

// Agree notes a Point that this voter has applied, and that a leader holds too.
func (g *Group) Agree(p command.Point) { g.store.marks.agree(p) }

// StopCampaigning keeps the voter from being elected, for as long as it runs. It still votes and stores entries.
func (g *Group) StopCampaigning() { g.transport.neverCampaigns.Store(true) }

// DiscardData has the voter set its data aside, and come back as a new member.
func (g *Group) DiscardData() {
	g.store.failed(fmt.Errorf("%w: its catalog has another history than the leader's", disk.ErrDamaged))
}
