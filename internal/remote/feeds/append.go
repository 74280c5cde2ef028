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
	shares, err := r.cut(feed, wholeOf(a))
	if err != nil {
		return nil, err
	}
	r.launch(shares)
	return r.land(ctx, shares, func() {})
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

// cut divides a share among the Feed's ranges by its batch's table of key windows.
func (r *Router) cut(feed uuid.UUID, s *share) (shares []*share, err error) {
	l, err := r.layoutOf(feed)
	if err != nil {
		return nil, err
	}
	whole := s.append
	for _, rng := range l.taking {
		span, overlaps := rng.Span.Overlap(s.span)
		if !overlaps {
			continue
		}
		a := whole
		if span != s.span {
			a.Batch = whole.Batch.Filter(func(i int) bool { return span.Holds(whole.Batch.Window(i)) })
			a.Previous = slices.DeleteFunc(slices.Clone(whole.Previous), func(m stream.Mark) bool { return !span.Holds(m.Window) })
		}
		if a.Batch.Len() > 0 {
			a.Range, a.Whole = rng.ID, whole.Whole && a.Batch.Len() == whole.Batch.Len()
			shares = append(shares, &share{rng: rng, span: span, append: a, inDoubt: s.inDoubt})
		}
	}
	if len(shares) == 0 {
		return nil, api.Errorf(api.Unavailable, "the Feed's ranges are changing").WithRemedy("send the same request again")
	}
	return shares, nil
}

// launch sends each share that is not already on its way or committed.
func (r *Router) launch(shares []*share) {
	for _, s := range shares {
		if s.call != nil {
			failure := s.call.Err()
			if failure == nil {
				continue
			}
			s.note(failure)
		}
		s.call = r.appends.Start(r.addr(r.owner(s.rng)), s.append)
	}
}

// follow replaces the shares that a range has turned away, because it has ended,
// with those of its successors.
func (r *Router) follow(shares []*share) (followed []*share) {
	for _, s := range shares {
		if s.call != nil && s.call.Err() != nil && r.hasEnded(s.rng, s.call.Err()) {
			s.note(s.call.Err())
			if heirs, err := r.cut(s.rng.Parent, s); err == nil {
				followed = append(followed, heirs...)
				continue
			}
		}
		followed = append(followed, s)
	}
	return followed
}

// land waits for launched shares, and resends those that fail. It calls
// stumbled before each resend.
func (r *Router) land(ctx context.Context, shares []*share, stumbled func()) ([]stream.Receipt, error) {
	receipts := make([]stream.Receipt, 0, len(shares))
	for len(shares) > 0 {
		s := shares[0]
		receipt, err := r.landOne(ctx, s, stumbled)
		if shares = shares[1:]; errors.Is(err, errEnded) {
			var heirs []*share
			if heirs, err = r.cut(s.rng.Parent, s); err == nil {
				stumbled()
				r.launch(heirs)
				shares = append(heirs, shares...)
				continue
			}
		}
		if err != nil {
			failure, shared := api.AsError(err), len(receipts)+len(shares) > 0
			if shared && failure.Outcome == api.Refused {
				failure = failure.WithContext("records of other keys may have been written, later ones too, so send them again only under the same ids")
			}
			return nil, verdict(failure, s.inDoubt || shared)
		}
		receipt.Span = s.span
		receipts = append(receipts, receipt)
	}
	return receipts, nil
}

func (r *Router) landOne(ctx context.Context, s *share, stumbled func()) (stream.Receipt, error) {
	return atOwner(ctx, r, s.rng, func(ctx context.Context, addr string) (stream.Receipt, error) {
		if s.call == nil {
			stumbled()
			s.call = r.appends.Start(addr, s.append)
		}
		receipt, err := s.call.Wait(ctx)
		s.call = nil
		s.note(err)
		return receipt, err
	})
}

func (s *share) note(failure error) {
	s.inDoubt = s.inDoubt || retry.MayHaveBeenWritten(failure)
}

// verdict keeps "nothing was written" from being said of a batch that may be.
// An owner's own refusal stands, because it looks for an earlier attempt first.
func verdict(failure *api.Error, inDoubt bool) error {
	if !inDoubt || failure.Outcome == api.Refused && failure.Code != api.NotFound {
		return failure
	}
	failure = failure.WithOutcome(api.Unknown)
	if failure.Code == api.Unavailable {
		failure.Code = api.AmbiguousCommit
	}
	return failure.WithContext("the append may or may not have been written")
}
