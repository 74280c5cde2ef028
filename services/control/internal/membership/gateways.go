package membership

import (
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
)

// maxGateways bounds those that are remembered. Past it, the one that has been silent longest is forgotten.
const maxGateways = 4096

// Gateways are those that may be serving keys. A silent one may be dead or only cut off, so unlike a Roster
// this keeps it for as long as it would trust its catalog. The zero Gateways is empty. It belongs to one goroutine.
type Gateways struct {
	seen map[uuid.UUID]controlrpc.LastHeartbeat
}

// Record takes any sign of life from a member.
func (g *Gateways) Record(member controlrpc.Member, now time.Time) {
	last, known := g.seen[member.Instance]
	// A message from before it left may arrive afterwards.
	if member.Service != controlrpc.Gateway || last.Leaving {
		return
	}
	if !known {
		g.makeRoom(now)
	}
	g.seen[member.Instance] = controlrpc.LastHeartbeat{Member: member, At: now}
}

func (g *Gateways) makeRoom(now time.Time) {
	if g.seen == nil {
		g.seen = map[uuid.UUID]controlrpc.LastHeartbeat{}
	}
	maps.DeleteFunc(g.seen, func(_ uuid.UUID, last controlrpc.LastHeartbeat) bool {
		return now.Sub(last.At) > ExpireAfter && (last.Leaving || expired(last, now))
	})
	if len(g.seen) >= maxGateways {
		byTime := func(a, b controlrpc.LastHeartbeat) int { return a.At.Compare(b.At) }
		delete(g.seen, slices.MinFunc(slices.Collect(maps.Values(g.seen)), byTime).Instance)
	}
}

func expired(last controlrpc.LastHeartbeat, now time.Time) bool {
	return now.Sub(last.At) > max(last.MaxCatalogAge, ExpireAfter)
}

// Serving gives the node of each gateway that may be serving, by its instance.
func (g *Gateways) Serving(now time.Time) map[uuid.UUID]string {
	type place struct{ node, url string }
	latest := map[place]time.Time{}
	for _, last := range g.seen {
		if at := (place{last.Node, last.URL}); last.At.After(latest[at]) {
			latest[at] = last.At
		}
	}
	serving := map[uuid.UUID]string{}
	for instance, last := range g.seen {
		restarted := latest[place{last.Node, last.URL}].Sub(last.At) > AbsentAfter
		if !last.Leaving && !restarted && !expired(last, now) {
			serving[instance] = last.Node
		}
	}
	return serving
}
