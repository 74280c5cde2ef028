package feeds

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// BytesFrom is the size of a Feed's records from a stamp on. It goes by the samples
// that Excess does, and may be short by one part in 32 of what the Feed keeps.
func (r *Router) BytesFrom(ctx context.Context, feed uuid.UUID, from order.Stamp) (bytes uint64, err error) {
	h, err := r.Horizon(ctx, feed)
	if err != nil {
		return 0, err
	}
	timelines, err := r.timelines(ctx, h, 0)
	for _, timeline := range timelines {
		if at := slices.IndexFunc(timeline.Marks, func(m storagerpc.Mark) bool { return m.From >= from }); at >= 0 {
			bytes += timeline.Marks[at].Bytes
		}
	}
	return bytes, err
}
