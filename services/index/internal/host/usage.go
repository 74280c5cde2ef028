package host

import "github.com/whitewater-go/whitewater/internal/rpc/controlrpc"

// Usage counts the node's copies, and weighs their rows against its free disk. A copy that
// is stuck is not filling: waiting would not help it.
func (h *Host) Usage(freeBytes uint64) (usage controlrpc.Usage) {
	h.mu.Lock()
	for _, labels := range h.unmatched {
		usage.Copies += len(labels)
	}
	h.mu.Unlock()
	var bytes int64
	for _, r := range h.all() {
		st := r.status()
		usage.Copies++
		bytes += st.state.Bytes + st.state.LogBytes
		if st.filling || !st.saved.Built && st.problem == nil {
			usage.Filling++
		}
	}
	usage.Fill = float64(bytes) / max(float64(bytes)+float64(freeBytes), 1)
	return usage
}
