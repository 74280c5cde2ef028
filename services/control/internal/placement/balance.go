package placement

import (
	"cmp"
	"slices"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

const (
	// rangeWeight is what an empty replica counts as, in bytes, so that those spread too.
	rangeWeight = 16 << 10
	// Nodes within 1/tolerance of each other are even.
	tolerance = 8
	// maxMovingBytes may be on their way at once. One range may pass it.
	maxMovingBytes = 1 << 30
	// ownerLoad is the traffic, in bytes a second, that counts as much as owning one more range.
	ownerLoad = 1 << 20
)

// nodeLoad is a storage node and what it carries.
type nodeLoad struct {
	catalog.Node
	// stored is in bytes, and owned in ranges.
	stored, owned float64
	// size is its disk's, as a share of the largest.
	size float64
	// spare is the bytes that it has free beyond its reserve, once what is on its way has come.
	spare float64
}

func (s *nodeLoad) fullness() float64 { return s.stored / s.size }

// balancer spreads replicas and owners, in that order of importance: away from
// nodes that must be left, over failure domains, and then evenly.
type balancer struct {
	*round
	loads map[catalog.StoreID]*nodeLoad
	// eligible are those that may be given replicas.
	eligible    []*nodeLoad
	movingBytes uint64
}

func (r *round) balance(ranges []catalog.Range) {
	b := r.newBalancer(ranges)
	for _, row := range ranges {
		b.evacuate(row)
	}
	if r.now.Sub(r.began) < liveFor {
		return // until every node has been heard, what looks uneven may not be
	}
	movable := slices.DeleteFunc(ranges, func(row catalog.Range) bool {
		return !r.steady(row) || r.ranges[row.ID].Lagging > 0 || r.isMerging(row.Parent)
	})
	// In order of id, which is random, a new node gets ranges of every size. With
	// only the largest it would have its share of bytes, and too few ranges to own.
	slices.SortFunc(movable, func(x, y catalog.Range) int { return slices.Compare(x.ID[:], y.ID[:]) })
	for _, row := range movable {
		b.spread(row)
	}
	for _, row := range movable {
		b.shareOwnership(row)
	}
}

func (r *round) newBalancer(ranges []catalog.Range) *balancer {
	b := &balancer{round: r, loads: map[catalog.StoreID]*nodeLoad{}}
	largest := uint64(1)
	for node := range r.state.Nodes.All() {
		largest = max(largest, r.nodes[node.ID].DiskBytes)
	}
	for node := range r.state.Nodes.All() {
		s := &nodeLoad{Node: node, size: float64(cmp.Or(r.nodes[node.ID].DiskBytes, largest)) / float64(largest)}
		s.spare = float64(r.nodes[node.ID].FreeBytes) - catalog.ReserveBytes
		b.loads[node.ID] = s
		if r.acceptsReplicas(node.ID) {
			b.eligible = append(b.eligible, s)
		}
	}
	for _, row := range ranges {
		for _, store := range row.Stores {
			b.loadOf(store).stored += b.weight(row)
			b.loadOf(store).spare -= b.bytesToCopy(row, store)
		}
		b.loadOf(row.Stores[0]).owned += b.ownerWeight(row)
		if row.Leaving != nil && !b.lacksQuorum(row) {
			b.movingBytes += uint64(b.weight(row))
		}
	}
	return b
}

func (b *balancer) loadOf(store catalog.StoreID) *nodeLoad {
	if b.loads[store] == nil {
		b.loads[store] = &nodeLoad{Node: catalog.Node{Meta: catalog.Meta{ID: store, Dropped: true}}, size: 1}
	}
	return b.loads[store]
}

func (b *balancer) weight(row catalog.Range) float64 {
	if s := b.ranges[row.ID]; s != nil {
		return float64(rangeWeight + s.Bytes)
	}
	return rangeWeight
}

// lacksQuorum reports that most of a range's voters are silent, so that it cannot move.
func (b *balancer) lacksQuorum(row catalog.Range) bool {
	s := b.ranges[row.ID]
	if s == nil {
		return false
	}
	silent := slices.DeleteFunc(slices.Clone(s.Voters), func(store catalog.StoreID) bool {
		return b.live(store, b.now)
	})
	return 2*len(silent) >= len(s.Voters)
}

// bytesToCopy is the bytes that a node has yet to take in, to hold the range.
func (b *balancer) bytesToCopy(row catalog.Range, store catalog.StoreID) float64 {
	if s := b.ranges[row.ID]; s != nil && !slices.Contains(s.Voters, store) {
		return float64(s.Bytes)
	}
	return 0
}

// ownerWeight is what owning the range counts as. One that has ended takes no appends.
func (b *balancer) ownerWeight(row catalog.Range) float64 {
	switch s := b.ranges[row.ID]; {
	case row.End != nil:
		return 0
	case s != nil && s.current(b.now):
		return 1 + float64(s.load/ownerLoad)
	}
	return 1
}

// acceptsReplicas reports whether a node may be given a replica.
func (r *round) acceptsReplicas(store catalog.StoreID) bool {
	node, _ := r.state.Nodes.Get(store)
	return !node.Dropped && !node.Draining && r.live(store, r.now) && r.nodes[store].FreeBytes >= catalog.ReserveBytes
}

func (r *round) move(row catalog.Range, from, to catalog.StoreID) {
	stores := slices.Clone(row.Stores)
	stores[slices.Index(stores, from)] = to
	r.step(row, catalog.Step{Stores: stores})
}

func (b *balancer) mustLeave(store catalog.StoreID) bool {
	silentSince := b.nodes[store].HeardAt
	if silentSince.Before(b.began) {
		silentSince = b.began
	}
	return b.loadOf(store).Dropped || b.loadOf(store).Draining || b.now.Sub(silentSince) > max(b.DeadAfter, liveFor)
}

// evacuate takes a replica off a node that is draining or dead. That may redirect
// a move which is under way, if its target is the one, or has run out of room.
func (b *balancer) evacuate(row catalog.Range) {
	s := b.ranges[row.ID]
	if s == nil || b.taken[row.ID] || !s.agreesOnEnd(row) {
		return
	}
	moving := row.Leaving != nil
	for _, from := range row.Stores {
		arrived := slices.Contains(s.Voters, from)
		diskFull := b.live(from, b.now) && b.nodes[from].FreeBytes < catalog.ReserveBytes
		stuck := moving && !arrived && diskFull
		unwanted := b.mustLeave(from) && (!moving || !arrived)
		if !stuck && !unwanted {
			continue
		}
		// Redirecting a move starts no new one, so the limits on moves do not apply to it.
		allowed := !arrived || b.mayStartMove() && !b.lacksQuorum(row)
		if to := b.target(row, from); to != nil && allowed {
			b.shift(row, b.loadOf(from), to)
			return
		}
	}
}

// target is the best node to take a replica over from another, if there is any.
func (b *balancer) target(row catalog.Range, from catalog.StoreID) (best *nodeLoad) {
	better := func(x, y *nodeLoad) bool {
		byDomain := cmp.Compare(b.sharingDomain(row, from, x), b.sharingDomain(row, from, y))
		return cmp.Or(byDomain, cmp.Compare(x.fullness(), y.fullness())) < 0
	}
	for _, node := range b.eligible {
		fits := !slices.Contains(row.Stores, node.ID) && node.spare >= b.bytesToCopy(row, node.ID)
		if fits && (best == nil || better(node, best)) {
			best = node
		}
	}
	return best
}

// sharingDomain counts the range's other replicas that could fail together with a node.
func (b *balancer) sharingDomain(row catalog.Range, except catalog.StoreID, s *nodeLoad) (n int) {
	for _, store := range row.Stores {
		if store != except && s.FailureDomain != "" && b.loadOf(store).FailureDomain == s.FailureDomain {
			n++
		}
	}
	return n
}

func (b *balancer) mayStartMove() bool { return !b.full() && b.movingBytes < maxMovingBytes }

func (b *balancer) shift(row catalog.Range, from, to *nodeLoad) {
	weight := b.weight(row)
	from.stored -= weight
	to.stored += weight
	b.movingBytes += uint64(weight)
	to.spare -= b.bytesToCopy(row, to.ID)
	if row.Stores[0] == from.ID {
		from.owned -= b.ownerWeight(row)
		to.owned += b.ownerWeight(row)
	}
	b.move(row, from.ID, to.ID)
}

// spread moves a replica if that separates two in one failure domain, or narrows a
// gap between nodes. It never widens one, so it comes to rest.
func (b *balancer) spread(row catalog.Range) {
	if len(b.eligible) <= catalog.Copies || b.taken[row.ID] || !b.mayStartMove() {
		return
	}
	holders := slices.SortedFunc(slices.Values(row.Stores), func(x, y catalog.StoreID) int {
		return cmp.Compare(b.loadOf(y).fullness(), b.loadOf(x).fullness())
	})
	for _, store := range holders {
		from := b.loadOf(store)
		to := b.target(row, store)
		if to == nil {
			return
		}
		separates := cmp.Compare(b.sharingDomain(row, store, from), b.sharingDomain(row, store, to))
		narrows := worthMoving(b.weight(row)/to.size, from.fullness(), to.fullness())
		if separates > 0 || separates == 0 && narrows {
			b.shift(row, from, to)
			return
		}
	}
}

// worthMoving reports whether two loads are uneven, and moving a weight between them would narrow the gap.
func worthMoving(weight, from, to float64) bool {
	return from-to > max(weight*(1+1.0/tolerance), from/tolerance)
}

// shareOwnership prefers another of a range's stores if that narrows a gap.
func (b *balancer) shareOwnership(row catalog.Range) {
	from := b.loadOf(row.Stores[0])
	weight := b.ownerWeight(row)
	at := 0
	for i, store := range row.Stores {
		if b.live(store, b.now) && !b.mustLeave(store) && b.loadOf(store).owned < b.loadOf(row.Stores[at]).owned {
			at = i
		}
	}
	to := b.loadOf(row.Stores[at])
	if weight == 0 || b.taken[row.ID] || b.full() || !worthMoving(weight, from.owned, to.owned) {
		return
	}
	from.owned -= weight
	to.owned += weight
	stores := slices.Clone(row.Stores)
	stores[0], stores[at] = stores[at], stores[0]
	b.step(row, catalog.Step{Stores: stores})
}
