package host

import "github.com/whitewater-go/whitewater/internal/rpc"

// Usage counts the node's copies. One that is stuck is not filling: waiting would not help it.
func (h *Host) Usage() (usage rpc.Usage) {
	for _, r := range h.all() {
		usage.Copies++
		if now := r.standing(); now.filling || !now.saved.Built && now.problem == nil {
			usage.Filling++
		}
	}
	return usage
}
