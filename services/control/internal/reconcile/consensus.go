package reconcile

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/scaling"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
	"github.com/whitewater-go/whitewater/services/control/internal/consensus"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

// Group is what any voter needs of the Raft group. See consensus.Group for each method's contract.
type Group interface {
	ID() membership.ServerID
	Leader() membership.ServerID
	Servers() []membership.Server
	TermNumber() uint64
	Report() membership.Report
	Catalog() catalog.State

	Bootstrap(founders []membership.ServerID) error
	MarkHeldData() error
	Locate(name, addr string)
	Lead(ctx context.Context, lead func(context.Context, consensus.Term))

	Reached() command.Point
	Agreed() command.Point
	Agree(command.Point)
	StopCampaigning()
	DiscardData()
}

// term is what a leader needs besides. See consensus.Term for each method's contract.
type term interface {
	Group
	Number() uint64
	Committed() uint64
	Applied() uint64
	Scaling() scaling.State

	Read() (catalog.State, error)
	Holds(command.Point) (bool, error)
	Propose(command.Entry) (consensus.Applied, error)
	ProposeUnder(api.Traceparent, command.Entry) (consensus.Applied, error)
	Change(membership.Action, membership.ServerID) error
	TransferLeadership(to membership.ServerID) error
}
