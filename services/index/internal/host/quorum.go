package host

import (
	"math"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
)

// peer is what is known of one of the nodes that should hold a copy, this one included.
type peer struct {
	indexrpc.CopyReport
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

// level reports whether a build that took so long to read through a stamp may replace a generation
// that has reached another. Otherwise readers would go back in time by the length of the build.
func level(through, active order.Stamp, took time.Duration) bool {
	return through >= active || took < time.Second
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
// Two must be level with it, and any third too, unless that is abandoned.
func relieved(peers []peer, at order.Position) bool {
	ahead := 0
	for _, p := range peers {
		if p.Built && (!at.After(p.Synced) || p.Status.Problem == "" && !p.Status.Behind) {
			ahead++
		} else if !p.abandoned {
			return false
		}
	}
	return ahead >= 2
}

// whole reports whether every holder has the rows, and is keeping them current.
func whole(peers []peer) bool {
	return !slices.ContainsFunc(peers, func(p peer) bool { return !p.well || !p.Built || p.Filling })
}

// mover names the holder whose part it is to ask for the next holders: the one that would leave, or else the first.
func mover(holders, next []string) string {
	if slices.Equal(holders, next) {
		return ""
	}
	return holders[max(slices.IndexFunc(holders, func(name string) bool { return !slices.Contains(next, name) }), 0)]
}
