package consensus

import (
	"github.com/hashicorp/raft"

	"github.com/whitewater-go/whitewater/services/control/internal/command"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

// Report describes this voter to the others.
func (g *Group) Report() membership.Report {
	return membership.Report{ID: g.id, LastIndex: g.raft.LastIndex(), HeldData: g.heldData, Format: command.Format}
}

// MarkHeldData keeps the directory from ever helping to found another group.
func (g *Group) MarkHeldData() error { return g.dir.MarkHeldData() }

// Committed is the last entry known here to be committed.
func (g *Group) Committed() uint64 { return g.raft.CommitIndex() }

// Applied is the last entry handed to the state machine.
func (g *Group) Applied() uint64 { return g.raft.AppliedIndex() }

// TermNumber rises with each election.
func (g *Group) TermNumber() uint64 { return g.raft.CurrentTerm() }

// Leader is the voter that this one follows, or empty.
func (g *Group) Leader() membership.ServerID {
	_, id := g.raft.LeaderWithID()
	return membership.ServerID(id)
}

// Servers lists the group's members as known here.
func (g *Group) Servers() (servers []membership.Server) {
	for _, s := range g.raft.GetConfiguration().Configuration().Servers {
		servers = append(servers, membership.Server{ID: membership.ServerID(s.ID), Votes: s.Suffrage == raft.Voter})
	}
	return servers
}

// Bootstrap starts a new group.
func (g *Group) Bootstrap(founders []membership.ServerID) error {
	return g.raft.BootstrapCluster(groupOf(founders...)).Error()
}

// Locate notes where a voter says that it is.
func (g *Group) Locate(name, addr string) { g.streams.located.Store(name, addr) }

func groupOf(voters ...membership.ServerID) (group raft.Configuration) {
	for _, id := range voters {
		group.Servers = append(group.Servers, raft.Server{
			Suffrage: raft.Voter, ID: raft.ServerID(id), Address: raft.ServerAddress(id),
		})
	}
	return group
}

// Change commits one change to the group's members.
func (t Term) Change(action membership.Action, server membership.ServerID) error {
	id := raft.ServerID(server)
	address := raft.ServerAddress(server)
	switch action {
	case membership.Remove:
		return t.raft.RemoveServer(id, 0, callTimeout).Error()
	case membership.AddLearner:
		return t.raft.AddNonvoter(id, address, 0, callTimeout).Error()
	case membership.Promote:
		return t.raft.AddVoter(id, address, 0, callTimeout).Error()
	case membership.Keep:
	}
	return nil
}

// TransferLeadership has another voter lead. It gives up after an election's time.
func (t Term) TransferLeadership(to membership.ServerID) error {
	return t.raft.LeadershipTransferToServer(raft.ServerID(to), raft.ServerAddress(to)).Error()
}
