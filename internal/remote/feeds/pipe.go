package feeds

import (
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// ClaimProducer is OpenProducer for a caller who is handed its epochs, and so cannot outbid
// a successor. It fails with api.StaleEpoch if the producer has been claimed at a higher one.
func (r *Router) ClaimProducer(
	ctx context.Context, feed, producer uuid.UUID, epoch order.Epoch,
) (resumeAfter order.Offset, err error) {
	claim := storagerpc.Claim{Producer: producer, Epoch: epoch, Holder: producer, Named: true}
	sessions, err := r.claim(ctx, feed, claim)
	resumeAfter = order.NoOffset
	for _, session := range sessions {
		resumeAfter = max(resumeAfter, session.Acked)
		if session.Epoch > epoch {
			return resumeAfter, api.Errorf(api.StaleEpoch, "the producer is at epoch %d, not %d", session.Epoch, epoch).
				WithRemedy("leave it to its holder")
		}
	}
	return resumeAfter, err
}

// HorizonAt is Horizon, but closes at least the given time, so its Through need be no record's.
// The time must come from a storage node's clock, and not lie ahead of it.
func (r *Router) HorizonAt(ctx context.Context, feed uuid.UUID, at order.Stamp) (Horizon, error) {
	return onLayout(r, feed, func(l *layout) (Horizon, error) {
		heads, err := eachRange(ctx, l.open, func(ctx context.Context, i int) (storagerpc.Head, error) {
			return ask(ctx, r, l.open[i], storagerpc.RangeHead, storagerpc.RangeCall{Range: l.open[i].ID})
		})
		if err != nil {
			return Horizon{}, err
		}
		return r.closeNewest(ctx, Horizon{Through: at, feed: feed, layout: l, heads: heads})
	})
}
