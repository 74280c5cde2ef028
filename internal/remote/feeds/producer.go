package feeds

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// maxClaims bounds how often an opening producer outbids rivals for its name.
	maxClaims = 8
	// KeepAfter is how long a producer must last to be worth a claim on every range. No range forgets so soon.
	KeepAfter = 10 * time.Second
)

// OpenProducer starts a session on a Feed. Given the id of a named producer, it fences that
// one's earlier sessions, and finds where to resume. Given zero it stores nothing.
func (r *Router) OpenProducer(ctx context.Context, feed, named uuid.UUID) (api.ProducerSession, error) {
	claim := storagerpc.Claim{
		Producer: cmp.Or(named, uuid.New()), Epoch: stream.FirstEpoch, Holder: uuid.New(), Named: named != uuid.Nil,
	}
	home, err := r.claimAtHome(ctx, feed, claim)
	switch {
	case err != nil:
		return api.ProducerSession{}, err
	case !claim.Named:
		claim.Producer = stream.UnnamedProducer(claim.Producer, home.Now)
		return sessionOf(feed, claim, order.NoOffset), nil
	case home.Holder == claim.Holder:
		// Every session of a name is claimed at its home, so this is the first. There is
		// nobody to fence, and the other ranges presume the first epoch.
		return sessionOf(feed, claim, order.NoOffset), nil
	}

	claim.Epoch = home.Epoch + 1
	for range maxClaims {
		sessions, err := r.claim(ctx, feed, claim)
		if err != nil {
			return api.ProducerSession{}, err
		}
		won, epoch, acked := tally(claim, sessions)
		if won {
			return sessionOf(feed, claim, acked), nil
		}
		claim.Epoch = epoch + 1
	}
	return api.ProducerSession{}, api.Errorf(api.Unavailable, "other instances keep opening the producer").
		WithRemedy("run one instance for each producer name")
}

// KnowsProducer reports whether a named producer has ever been opened. It changes nothing.
func (r *Router) KnowsProducer(ctx context.Context, feed, named uuid.UUID) (bool, error) {
	// A name is never forgotten, so its renewal is only answered.
	home, err := r.claimAtHome(ctx, feed, storagerpc.Claim{Producer: named, Renew: true})
	return home.Epoch >= stream.FirstEpoch, err
}

// tally says whether a claim holds on every range, and gives the highest epoch and acknowledged offset of any.
func tally(claim storagerpc.Claim, sessions []storagerpc.Claimed) (won bool, epoch order.Epoch, acked order.Offset) {
	won = true
	epoch = claim.Epoch
	acked = order.NoOffset
	for _, session := range sessions {
		won = won && session.Holder == claim.Holder
		epoch = max(epoch, session.Epoch)
		acked = max(acked, session.Acked)
	}
	return won, epoch, acked
}

func sessionOf(feed uuid.UUID, claim storagerpc.Claim, acked order.Offset) api.ProducerSession {
	return api.ProducerSession{
		FeedID: feed, ProducerID: claim.Producer, Epoch: uint64(claim.Epoch), ResumeAfter: int64(acked),
	}
}

// KeepProducer has every range of a Feed remember an unnamed producer until ctx ends. It is for one that does
// not date its batches, which a range that has forgotten any later producer could not otherwise take.
func (r *Router) KeepProducer(ctx context.Context, feed, producer uuid.UUID) {
	if stream.IsNamed(producer) {
		return
	}
	opened, _ := stream.OpenedAt(producer)
	age := max(time.Since(time.Unix(0, int64(opened))), 0)
	for pause := max(KeepAfter-age, 0); process.Sleep(ctx, pause); pause = storagerpc.ProducerRenewal {
		// A renewal that fails is followed by several more before any range forgets.
		_, _ = r.claim(ctx, feed, storagerpc.Claim{Producer: producer, Renew: true})
	}
}

// claim puts a claim to every range.
func (r *Router) claim(ctx context.Context, feed uuid.UUID, claim storagerpc.Claim) ([]storagerpc.Claimed, error) {
	return onLayout(r, feed, func(l *layout) ([]storagerpc.Claimed, error) {
		return eachRange(ctx, l.writable, func(ctx context.Context, i int) (storagerpc.Claimed, error) {
			return r.claimAt(ctx, l.writable[i], claim)
		})
	})
}

func (r *Router) claimAtHome(ctx context.Context, feed uuid.UUID, claim storagerpc.Claim) (storagerpc.Claimed, error) {
	isHome := func(rng catalog.Range) bool { return rng.Span.Holds(stream.HomeWindow(claim.Producer)) }
	return onLayout(r, feed, func(l *layout) (storagerpc.Claimed, error) {
		home := slices.IndexFunc(l.writable, isHome)
		if home < 0 {
			return storagerpc.Claimed{}, errRangesChanging()
		}
		return r.claimAt(ctx, l.writable[home], claim)
	})
}

func (r *Router) claimAt(ctx context.Context, rng catalog.Range, claim storagerpc.Claim) (storagerpc.Claimed, error) {
	claim.Range = rng.ID
	return ask(ctx, r, rng, storagerpc.RangeClaim, claim)
}
