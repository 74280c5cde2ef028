package reconcile

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
)

// liveMembers needs no leader, so it can tell an operator why there is none.
func (v *Voter) liveMembers(context.Context, rpc.Nothing) (controlrpc.LiveMembers, error) {
	live := controlrpc.LiveMembers{Voters: v.describe(v.Group.Servers(), v.Group.Leader()), VoterDisks: v.disks()}
	for _, seen := range v.present() {
		live.Members = append(live.Members, seen.Member)
	}
	return live, nil
}
