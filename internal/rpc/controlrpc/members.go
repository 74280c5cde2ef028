package controlrpc

import (
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// ListLiveMembers asks who is running. Every voter answers, with or without a leader, and the
// first answer counts. For a voter's name, it asks just that one.
const ListLiveMembers rpc.Subject[rpc.Nothing, LiveMembers] = "control.roll"

// LiveMembers is whom one voter has heard from in the last few seconds.
type LiveMembers struct {
	Voters []api.Voter `json:"voters"`
	// Members are in order of node, and then of their last heartbeats.
	Members []Member `json:"members"`
	// VoterDisks say how much room each running voter has, as Members of the service Control.
	VoterDisks []Member `json:"voter_disks,omitempty"`
}
