package feedio

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/stream"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Append commits a batch to a Feed, and returns a receipt from each range that
// had a share of it. The Append's Range and Whole are set here.
func (r *Router) Append(ctx context.Context, feed uuid.UUID, a rpc.Append) ([]stream.Receipt, error) {
	shares, err := r.cut(feed, a)
	if err != nil {
		return nil, err
	}
	r.launch(shares)
	return r.land(ctx, shares, func() {})
}

// share is the part of a batch that belongs to one range.
type share struct {
	rng    catalog.Range
	append rpc.Append
	// call is the attempt under way, if any.
	call *rpc.AppendCall
	// inDoubt is set once an attempt may have committed without saying so.
	inDoubt bool
}

// cut divides a batch among the Feed's ranges by its table of key windows.
func (r *Router) cut(feed uuid.UUID, whole rpc.Append) ([]*share, error) {
	ranges, err := r.rangesOf(feed)
	if err != nil {
		return nil, err
	}
	var shares []*share
	for _, rng := range ranges {
		a := whole
		if len(ranges) > 1 {
			a.Batch = whole.Batch.Filter(func(i int) bool { return rng.Span.Holds(whole.Batch.Window(i)) })
			a.Previous = slices.DeleteFunc(slices.Clone(whole.Previous), func(m stream.Mark) bool { return !rng.Span.Holds(m.Window) })
		}
		if a.Batch.Len() > 0 {
			a.Range, a.Whole = rng.ID, a.Batch.Len() == whole.Batch.Len()
			shares = append(shares, &share{rng: rng, append: a})
		}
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
		s.call = r.links.Start(r.addr(r.owner(s.rng)), s.append)
	}
}

// land waits for launched shares, and resends those that fail. It calls
// stumbled before each resend.
func (r *Router) land(ctx context.Context, shares []*share, stumbled func()) ([]stream.Receipt, error) {
	receipts := make([]stream.Receipt, len(shares))
	for i, s := range shares {
		var err error
		receipts[i], err = atOwner(ctx, r, s.rng, func(ctx context.Context, addr string) (stream.Receipt, error) {
			if s.call == nil {
				stumbled()
				s.call = r.links.Start(addr, s.append)
			}
			receipt, err := s.call.Wait(ctx)
			s.call = nil
			s.note(err)
			return receipt, err
		})
		if err != nil {
			return nil, verdict(api.AsError(err), s.inDoubt || len(shares) > 1)
		}
	}
	return receipts, nil
}

func (s *share) note(failure error) {
	silence, silent := errors.AsType[*rpc.UnreachableError](failure)
	s.inDoubt = s.inDoubt || silent && silence.Sent || errors.Is(failure, api.Unknown)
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
