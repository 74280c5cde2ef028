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

// scale is a storage node and what it carries.
type scale struct {
	catalog.Node
	// stored is in bytes, and owned in ranges.
	stored, owned float64
	// size is its disk's, as a share of the largest.
	size float64
	// spare is the bytes that it has free beyond its reserve, once what is on its way has come.
	spare float64
}

func (s *scale) fullness() float64 { return s.stored / s.size }

// balancer spreads replicas and owners, in that order of importance: away from
// nodes that must be left, over failure domains, and then evenly.
type balancer struct {
	*round
	scales map[catalog.StoreID]*scale
	// open are those that may be given replicas.
	open        []*scale
	movingBytes uint64
}

func (r *round) balance(ranges []catalog.Range) {
	b := r.weigh(ranges)
	for _, row := range ranges {
		b.evacuate(row)
	}
	if r.now.Sub(r.began) < liveFor {
		return // until every node has been heard, what looks uneven may not be
	}
	movable := slices.DeleteFunc(ranges, func(row catalog.Range) bool {
		return !r.steady(row) || r.ranges[row.ID].Lagging > 0 || r.isHeld(row.Parent)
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

func (r *round) weigh(ranges []catalog.Range) *balancer {
	b := &balancer{round: r, scales: map[catalog.StoreID]*scale{}}
	largest := uint64(1)
	for node := range r.state.Nodes.All() {
		largest = max(largest, r.nodes[node.ID].DiskBytes)
	}
	for node := range r.state.Nodes.All() {
		s := &scale{Node: node, size: float64(cmp.Or(r.nodes[node.ID].DiskBytes, largest)) / float64(largest)}
		s.spare = float64(r.nodes[node.ID].FreeBytes) - catalog.ReserveBytes
		if b.scales[node.ID] = s; r.welcomes(node.ID) {
			b.open = append(b.open, s)
		}
	}
	for _, row := range ranges {
		for _, store := range row.Stores {
			b.scale(store).stored += b.weight(row)
			b.scale(store).spare -= b.needs(row, store)
		}
		b.scale(row.Stores[0]).owned += b.duty(row)
		if row.Leaving != nil && !b.stranded(row) {
			b.movingBytes += uint64(b.weight(row))
		}
	}
	return b
}

func (b *balancer) scale(store catalog.StoreID) *scale {
	if b.scales[store] == nil {
		b.scales[store] = &scale{Node: catalog.Node{Meta: catalog.Meta{ID: store, Dropped: true}}, size: 1}
	}
	return b.scales[store]
}

func (b *balancer) weight(row catalog.Range) float64 {
	if s := b.ranges[row.ID]; s != nil {
		return float64(rangeWeight + s.Bytes)
	}
	return rangeWeight
}

// stranded reports that most of a range's voters are silent, so that it cannot move.
func (b *balancer) stranded(row catalog.Range) bool {
	s := b.ranges[row.ID]
	if s == nil {
		return false
	}
	silent := slices.DeleteFunc(slices.Clone(s.Voters), func(store catalog.StoreID) bool { return b.live(store, b.now) })
	return 2*len(silent) >= len(s.Voters)
}

// needs is the bytes that a node has yet to take in, to hold the range.
func (b *balancer) needs(row catalog.Range, store catalog.StoreID) float64 {
	if s := b.ranges[row.ID]; s != nil && !slices.Contains(s.Voters, store) {
		return float64(s.Bytes)
	}
	return 0
}

// duty is what owning the range counts as. One that has ended takes no appends.
func (b *balancer) duty(row catalog.Range) float64 {
	switch s := b.ranges[row.ID]; {
	case row.End != nil:
		return 0
	case s != nil && s.current(b.now):
		return 1 + float64(s.load/ownerLoad)
	}
	return 1
}

// welcomes reports whether a node may be given a replica.
func (r *round) welcomes(store catalog.StoreID) bool {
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
	return b.scale(store).Dropped || b.scale(store).Draining || b.now.Sub(silentSince) > max(b.DeadAfter, liveFor)
}

// evacuate takes a replica off a node that is draining or dead. That may redirect
// a move which is under way, if its target is the one, or has run out of room.
func (b *balancer) evacuate(row catalog.Range) {
	s := b.ranges[row.ID]
	if s == nil || b.taken[row.ID] || (s.Successors != nil) != (row.End != nil) {
		return
	}
	for _, from := range row.Stores {
		arrived := slices.Contains(s.Voters, from)
		stuck := row.Leaving != nil && !arrived && b.live(from, b.now) && b.nodes[from].FreeBytes < catalog.ReserveBytes
		if stuck || b.mustLeave(from) && (row.Leaving == nil || !arrived) {
			if to := b.target(row, from); to != nil && (!arrived || b.hasRoom() && !b.stranded(row)) {
				b.shift(row, b.scale(from), to)
				return
			}
		}
	}
}

// target is the best node to take a replica over from another, if there is any.
func (b *balancer) target(row catalog.Range, from catalog.StoreID) (best *scale) {
	for _, s := range b.open {
		if !slices.Contains(row.Stores, s.ID) && s.spare >= b.needs(row, s.ID) && (best == nil ||
			cmp.Or(cmp.Compare(b.neighbours(row, from, s), b.neighbours(row, from, best)), cmp.Compare(s.fullness(), best.fullness())) < 0) {
			best = s
		}
	}
	return best
}

// neighbours counts the range's other replicas that could fail together with a node.
func (b *balancer) neighbours(row catalog.Range, except catalog.StoreID, s *scale) (n int) {
	for _, store := range row.Stores {
		if store != except && s.FailureDomain != "" && b.scale(store).FailureDomain == s.FailureDomain {
			n++
		}
	}
	return n
}

func (b *balancer) hasRoom() bool { return !b.full() && b.movingBytes < maxMovingBytes }

func (b *balancer) shift(row catalog.Range, from, to *scale) {
	weight := b.weight(row)
	from.stored, to.stored, b.movingBytes = from.stored-weight, to.stored+weight, b.movingBytes+uint64(weight)
	if to.spare -= b.needs(row, to.ID); row.Stores[0] == from.ID {
		from.owned, to.owned = from.owned-b.duty(row), to.owned+b.duty(row)
	}
	b.move(row, from.ID, to.ID)
}

// spread moves a replica if that parts two in one failure domain, or narrows a
// gap between nodes. It never widens one, so it comes to rest.
func (b *balancer) spread(row catalog.Range) {
	if len(b.open) <= catalog.Copies || b.taken[row.ID] || !b.hasRoom() {
		return
	}
	holders := slices.SortedFunc(slices.Values(row.Stores), func(x, y catalog.StoreID) int {
		return cmp.Compare(b.scale(y).fullness(), b.scale(x).fullness())
	})
	for _, store := range holders {
		from, to := b.scale(store), b.target(row, store)
		if to == nil {
			return
		}
		parts := cmp.Compare(b.neighbours(row, store, from), b.neighbours(row, store, to))
		narrows := from.fullness()-to.fullness() > max(b.weight(row)/to.size*(1+1.0/tolerance), from.fullness()/tolerance)
		if parts > 0 || parts == 0 && narrows {
			b.shift(row, from, to)
			return
		}
	}
}

// shareOwnership prefers another of a range's stores if that narrows a gap.
func (b *balancer) shareOwnership(row catalog.Range) {
	from, duty := b.scale(row.Stores[0]), b.duty(row)
	at := 0
	for i, store := range row.Stores {
		if b.live(store, b.now) && !b.mustLeave(store) && b.scale(store).owned < b.scale(row.Stores[at]).owned {
			at = i
		}
	}
	to := b.scale(row.Stores[at])
	if duty == 0 || b.taken[row.ID] || b.full() || from.owned-to.owned <= max(duty*(1+1.0/tolerance), from.owned/tolerance) {
		return
	}
	from.owned, to.owned = from.owned-duty, to.owned+duty
	stores := slices.Clone(row.Stores)
	stores[0], stores[at] = stores[at], stores[0]
	b.step(row, catalog.Step{Stores: stores})
}
