package membership

import (
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// CheckFormat refuses a member that an upgrade has left behind. It cannot talk to the other services,
// so it must get no ranges or Pipes, and what it says of its catalog cannot be compared with ours.
func CheckFormat(member controlrpc.Member) error {
	if member.Format >= controlrpc.Format {
		return nil
	}
	const cause = "%s %s runs an earlier release: it speaks protocol %d, and control speaks %d"
	return api.Disallow(cause, member.Service, member.Node, member.Format, controlrpc.Format).
		WithRemedy("stop it, and start it again with the release that control runs")
}
