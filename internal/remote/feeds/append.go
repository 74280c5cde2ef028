package feeds

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Append commits a batch to a Feed, and returns a receipt from each range that
// had a share of it. The Append's Range, Whole and Trace are set here.
func (r *Router) Append(ctx context.Context, feed uuid.UUID, a storagerpc.Append) ([]stream.Receipt, error) {
	a.Trace = tracing.Of(ctx)
	shares, err := r.partition(feed, wholeOf(a))
	if err != nil {
		return nil, err
	}
	r.sendShares(shares)
	return r.awaitShares(ctx, shares, func() {})
}

// share is the part of a batch that belongs to one range.
type share struct {
	rng catalog.Range
	// span is the windows that the share stands for. After a merge, the range has more.
	span   order.Span
	append storagerpc.Append
	// call is the attempt under way, if any.
	call *AppendCall
	// inDoubt is set once an attempt may have committed without saying so.
	inDoubt bool
}

func wholeOf(a storagerpc.Append) *share {
	a.Whole = true
	return &share{span: order.AllWindows(), append: a}
}

// partition divides a share among the Feed's ranges by its batch's table of key windows.
func (r *Router) partition(feed uuid.UUID, s *share) (shares []*share, err error) {
	l, err := r.layoutOf(feed)
	if err != nil {
		return nil, err
	}
	whole := s.append
	for _, rng := range l.writable {
		span, overlaps := rng.Span.Overlap(s.span)
		if !overlaps {
			continue
		}
		a := whole
		if span != s.span {
			a.Batch = whole.Batch.Filter(func(i int) bool { return span.Holds(whole.Batch.Window(i)) })
			outside := func(m stream.Mark) bool { return !span.Holds(m.Window) }
			a.Previous = slices.DeleteFunc(slices.Clone(whole.Previous), outside)
		}
		if a.Batch.Len() > 0 {
			a.Range = rng.ID
			a.Whole = whole.Whole && a.Batch.Len() == whole.Batch.Len()
			shares = append(shares, &share{rng: rng, span: span, append: a, inDoubt: s.inDoubt})
		}
	}
	if len(shares) == 0 {
		return nil, errRangesChanging()
	}
	return shares, nil
}

func errRangesChanging() error {
	return api.Errorf(api.Unavailable, "the Feed's ranges are changing").WithRemedy("send the same request again")
}

// sendShares sends each share that is not already on its way or committed.
func (r *Router) sendShares(shares []*share) {
	for _, s := range shares {
		if s.call != nil {
			failure := s.call.Err()
			if failure == nil {
				continue
			}
			s.recordFailure(failure)
		}
		s.call = r.appends.Start(r.addr(r.owner(s.rng)), s.append)
	}
}

// reroute replaces the shares that a range has turned away, because it has ended,
// with those of its successors.
func (r *Router) reroute(shares []*share) (followed []*share) {
	for _, s := range shares {
		if s.call != nil && s.call.Err() != nil && r.hasEnded(s.rng, s.call.Err()) {
			s.recordFailure(s.call.Err())
			if successors, err := r.partition(s.rng.Parent, s); err == nil {
				followed = append(followed, successors...)
				continue
			}
		}
		followed = append(followed, s)
	}
	return followed
}

// awaitShares waits for the shares to commit, and resends those that fail. It calls beforeResend each time.
func (r *Router) awaitShares(ctx context.Context, shares []*share, beforeResend func()) ([]stream.Receipt, error) {
	receipts := make([]stream.Receipt, 0, len(shares))
	for len(shares) > 0 {
		s := shares[0]
		shares = shares[1:]
		receipt, err := r.awaitShare(ctx, s, beforeResend)
		if errors.Is(err, errEnded) {
			var successors []*share
			successors, err = r.partition(s.rng.Parent, s)
			if err == nil {
				beforeResend()
				r.sendShares(successors)
				shares = append(successors, shares...)
				continue
			}
		}
		if err != nil {
			failure := api.AsError(err)
			hasOtherShares := len(receipts)+len(shares) > 0
			if hasOtherShares && failure.Outcome == api.Refused {
				failure = failure.WithContext("records of other keys may have been written, later ones too, " +
					"so send them again only under the same ids")
			}
			return nil, withDoubt(failure, s.inDoubt || hasOtherShares)
		}
		receipt.Span = s.span
		receipts = append(receipts, receipt)
	}
	return receipts, nil
}

func (r *Router) awaitShare(ctx context.Context, s *share, beforeResend func()) (stream.Receipt, error) {
	return atOwner(ctx, r, s.rng, func(ctx context.Context, addr string) (stream.Receipt, error) {
		if s.call == nil {
			beforeResend()
			s.call = r.appends.Start(addr, s.append)
		}
		receipt, err := s.call.Wait(ctx)
		s.call = nil
		s.recordFailure(err)
		return receipt, err
	})
}

// recordFailure keeps the doubt on the share, which outlives one attempt loop when its range ends.
func (s *share) recordFailure(failure error) {
	s.inDoubt = s.inDoubt || retry.MayHaveBeenWritten(failure)
}

// withDoubt keeps "nothing was written" from being said of a batch that may be.
// An owner's own refusal stands, because it looks for an earlier attempt first.
func withDoubt(failure *api.Error, inDoubt bool) error {
	ownersRefusal := failure.Outcome == api.Refused && failure.Code != api.NotFound
	if !inDoubt || ownersRefusal {
		return failure
	}
	failure = failure.WithOutcome(api.Unknown)
	if failure.Code == api.Unavailable {
		failure.Code = api.AmbiguousCommit
	}
	return failure.WithContext("the append may or may not have been written")
}
