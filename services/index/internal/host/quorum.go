package host

import (
	"math"

	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
)

// peer is what is known of one of the nodes that should hold a copy, this one included.
type peer struct {
	rpc.CopyReport
	// well says that it answered, and is following its Feed or being refilled. It is
	// abandoned once it has not been for the whole TrimGrace.
	well, abandoned bool
}

// trimPoint is the stamp through which a journal may go, or zero. Two copies must have
// synced that much. The third is waited for too, unless it is abandoned, since it would
// otherwise need a whole snapshot for the sake of a few records.
func trimPoint(peers []peer) order.Stamp {
	through, synced := order.Stamp(math.MaxInt64), 0
	for _, p := range peers {
		switch {
		case p.abandoned:
		case !p.well || !p.Built || p.Filling:
			return 0
		default:
			through, synced = min(through, p.Synced.Stamp), synced+1
		}
	}
	if synced < 2 {
		return 0
	}
	return through
}

func countBuilt(peers []peer) (built int) {
	for _, p := range peers {
		if p.Built {
			built++
		}
	}
	return built
}

// relieved reports whether the holders no longer need a former holder's copy, which is at the position.
func relieved(peers []peer, at order.Position) bool {
	ahead := 0
	for _, p := range peers {
		if p.Built && (!at.After(p.Synced) || p.Status.Problem == "" && !p.Status.Behind) {
			ahead++
		}
	}
	return ahead >= 2
}
