package consensus

import (
	"github.com/hashicorp/raft"

	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

// TransferLeadership has another voter lead. It gives up after an election's time.
func (t Term) TransferLeadership(to membership.ServerID) error {
	return t.raft.LeadershipTransferToServer(raft.ServerID(to), raft.ServerAddress(to)).Error()
}
