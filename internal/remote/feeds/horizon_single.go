package feeds

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// SingleRangeHorizon is the Horizon of a Feed whose only range has the Head. It is for what stands
// in for a Router, which cannot itself read by it.
func SingleRangeHorizon(feed uuid.UUID, head storagerpc.Head) Horizon {
	return Horizon{
		Through: head.Last, Expired: head.Expired,
		feed: feed, layout: &layout{open: make([]catalog.Range, 1)}, heads: []storagerpc.Head{head},
	}
}

// Feed is the one that the Horizon is of.
func (h Horizon) Feed() uuid.UUID { return h.feed }
