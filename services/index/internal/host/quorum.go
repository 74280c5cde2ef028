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
	// healthy says that it answered, and is following its Feed or being refilled. It is
	// abandoned once it has not been for the whole TrimGrace.
	healthy, abandoned bool
}

// trimPoint is the stamp through which a journal may go, or zero. Two copies must have
// synced that much. The third is waited for too, unless it is abandoned, since it would
// otherwise need a whole snapshot for the sake of a few records.
func trimPoint(peers []peer) order.Stamp {
	through := order.Stamp(math.MaxInt64)
	synced := 0
	for _, p := range peers {
		switch {
		case p.abandoned:
		case !p.healthy || !p.Built || p.Filling:
			return 0
		default:
			through = min(through, p.Synced.Stamp)
			synced++
		}
	}
	if synced < 2 {
		return 0
	}
	return through
}

// mayReplaceActive reports whether a build that took so long to read through a stamp may replace a generation
// that has reached another. Otherwise readers would go back in time by the length of the build.
func mayReplaceActive(through, active order.Stamp, took time.Duration) bool {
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

// canRetire reports whether the holders no longer need a former holder's copy, which is at the position.
// Two must be level with it, and any third too, unless that is abandoned.
func canRetire(peers []peer, at order.Position) bool {
	level := 0
	for _, p := range peers {
		following := p.Status.Problem == "" && !p.Status.Behind
		if p.Built && (following || !at.After(p.Synced)) {
			level++
		} else if !p.abandoned {
			return false
		}
	}
	return level >= 2
}

// allHealthy reports whether every holder has the rows, and is keeping them current.
func allHealthy(peers []peer) bool {
	return !slices.ContainsFunc(peers, func(p peer) bool { return !p.healthy || !p.Built || p.Filling })
}

// rebalancer names the holder that is to ask for the next holders: the one that would leave, or else the first.
func rebalancer(holders, next []string) string {
	if slices.Equal(holders, next) {
		return ""
	}
	leaving := slices.IndexFunc(holders, func(name string) bool { return !slices.Contains(next, name) })
	return holders[max(leaving, 0)]
}
