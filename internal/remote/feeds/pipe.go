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

// Now is the time by which the Feed's records are being stamped.
func (r *Router) Now(ctx context.Context, feed uuid.UUID) (order.Stamp, error) {
	claimed, err := r.claimAtHome(ctx, feed, storagerpc.Claim{})
	return claimed.Now, err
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

// A session's epoch is its lease's, and then sessionBits that count the sessions under that lease.
const sessionBits = 32

// ClaimSession claims a producer at a new epoch, for a caller who has only the epoch of a lease. It outbids the earlier
// sessions of that lease, and fails with api.StaleEpoch if a later lease has had one.
func (r *Router) ClaimSession(ctx context.Context, feed, producer uuid.UUID, lease uint64) (order.Epoch, error) {
	claim := storagerpc.Claim{
		Producer: producer, Epoch: order.Epoch(lease<<sessionBits + 1), Holder: uuid.New(), Named: true,
	}
	for range maxClaims {
		sessions, err := r.claim(ctx, feed, claim)
		won, epoch, _ := tally(claim, sessions)
		switch {
		case err != nil:
			return 0, err
		case won:
			return claim.Epoch, nil
		case uint64(epoch>>sessionBits) > lease:
			return 0, api.Errorf(api.StaleEpoch, "the producer has passed to a later lease than %d", lease).
				WithRemedy("leave it to its holder")
		}
		claim.Epoch = epoch + 1
	}
	return 0, api.Errorf(api.Unavailable, "other sessions of the same lease keep claiming the producer").
		WithRemedy("give each worker a name of its own")
}
