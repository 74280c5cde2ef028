package closedtime

import (
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

// Clock is a node's monotonic clock, steered to the median of the nodes' wall
// clocks. One wall clock that jumps or is far off therefore moves nothing.
type Clock struct {
	// origins holds, for each node, what its wall clock would have shown when
	// this node's monotonic clock read zero.
	origins map[uuid.UUID]order.Stamp
	origin  order.Stamp
	// trusted is set once three clocks have had a say.
	trusted bool
}

// Now is the time at a reading of the monotonic clock.
func (c *Clock) Now(elapsed time.Duration) order.Stamp { return c.origin.Add(elapsed) }

// agreement is how close two wall clocks must be to count as one.
const agreement = 250 * time.Millisecond

// Reading is what to Observe of a peer's wall clock. It arrives late by however
// long it was held up, so one that agrees with this node's own must not steer:
// that would set apart, by milliseconds, clocks that were level.
func Reading(peer, own order.Stamp) order.Stamp {
	if time.Duration(peer-own).Abs() < agreement {
		return own
	}
	return peer
}

// Observe takes a reading of one node's wall clock, this node's own included.
func (c *Clock) Observe(node uuid.UUID, wall order.Stamp, elapsed time.Duration) {
	if c.origins == nil {
		c.origins = map[uuid.UUID]order.Stamp{}
	}
	c.origins[node] = wall.Add(-elapsed)
	sorted := slices.Sorted(maps.Values(c.origins))
	low, high := sorted[(len(sorted)-1)/2], sorted[len(sorted)/2]
	switch {
	case !c.trusted:
		// Stamps can never come back from the future, so of two clocks take the earlier.
		c.origin = low
		c.trusted = len(sorted) >= 3
	case len(sorted) > 1:
		// Without a single median, move only as far as both candidates agree.
		c.origin = min(max(c.origin, low), high)
	}
}

// Forget drops a node's reading.
func (c *Clock) Forget(node uuid.UUID) { delete(c.origins, node) }
