package core

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
)

// MemberPage is the records of a member's lease.
type MemberPage struct {
	Records
	Info api.MemberPageInfo
}

// Join makes a member of a Subscription. Like every call of a member, it needs read on
// the Subscription's source.
func (r *Request) Join(ctx context.Context, request api.MemberRequest) (api.MemberState, error) {
	if err := checkMember(request); err != nil {
		return api.MemberState{}, err
	}
	join := func(s consume.Subscription, ctx context.Context, request api.MemberRequest) (api.MemberState, error) {
		if err := r.claim(ctx, api.KindSubscription, request.Subscription); err != nil {
			return api.MemberState{}, err
		}
		return s.Join(ctx, request)
	}
	return asMember(ctx, r, request.Subscription, join, request)
}

// ClaimLease takes a lease for a member.
func (r *Request) ClaimLease(ctx context.Context, request api.MemberClaim) (api.MemberState, error) {
	if err := cmp.Or(checkMember(request.MemberRequest), need("work_id", request.WorkID != uuid.Nil)); err != nil {
		return api.MemberState{}, err
	}
	return asMember(ctx, r, request.Subscription, consume.Subscription.Claim, request)
}

// RenewLease extends a member's lease.
func (r *Request) RenewLease(ctx context.Context, request api.MemberRenew) (api.MemberState, error) {
	if err := checkLease(request.Held); err != nil {
		return api.MemberState{}, err
	}
	return asMember(ctx, r, request.Subscription, consume.Subscription.Renew, request)
}

// ReleaseLease ends a member's lease without acknowledging its page.
func (r *Request) ReleaseLease(ctx context.Context, request api.MemberRelease) (api.MemberState, error) {
	if err := checkLease(request.Held); err != nil {
		return api.MemberState{}, err
	}
	return asMember(ctx, r, request.Subscription, consume.Subscription.Release, request)
}

// TransferLease hands a member's lease to another.
func (r *Request) TransferLease(ctx context.Context, request api.MemberTransfer) (api.MemberState, error) {
	if err := cmp.Or(checkLease(request.Held), need("to_member_id", request.ToMemberID != uuid.Nil)); err != nil {
		return api.MemberState{}, err
	}
	return asMember(ctx, r, request.Subscription, consume.Subscription.Transfer, request)
}

// AckLease acknowledges a member's page, and ends its lease.
func (r *Request) AckLease(ctx context.Context, request api.MemberAck) (api.MemberState, error) {
	if err := checkLease(request.Held); err != nil {
		return api.MemberState{}, err
	}
	if err := r.permitSourceName(ctx, request.Subscription, request.Feed); err != nil {
		return api.MemberState{}, err
	}
	return asMember(ctx, r, request.Subscription, consume.Subscription.Ack, request)
}

// FetchLease reads the page of a member's lease, or waits for one.
func (r *Request) FetchLease(ctx context.Context, request api.MemberFetch) (MemberPage, error) {
	if err := checkLease(request.Held); err != nil {
		return MemberPage{}, err
	}
	if err := r.permitSourceName(ctx, request.Subscription, request.Feed); err != nil {
		return MemberPage{}, err
	}
	fetch := func(s consume.Subscription, ctx context.Context, request api.MemberFetch) (MemberPage, error) {
		page, err := s.Fetch(ctx, request, r.lease)
		if err != nil {
			return MemberPage{}, err
		}
		return MemberPage{Records: Records{Count: page.Len(), All: page.Records()}, Info: page.Info}, nil
	}
	return asMember(ctx, r, request.Subscription, fetch, request)
}

// permitSourceName is for a member's call that may name one Feed of its Subscription.
func (r *Request) permitSourceName(ctx context.Context, subscription, feed string) error {
	if feed == "" {
		return nil
	}
	return r.permit(ctx, func(a catalog.Access) error {
		return cmp.Or(a.UseSubscription(subscription), a.NameSource(subscription, feed))
	})
}

// asMember runs a member's call under the right to read the Subscription's source.
// A Subscription that a Pipe consumes has no members.
func asMember[In, Out any](
	ctx context.Context, r *Request, name string,
	call func(consume.Subscription, context.Context, In) (Out, error), request In,
) (answer Out, err error) {
	h, subscription, err := r.holdSubscription(ctx, name)
	if err != nil {
		return answer, err
	}
	defer h.release()
	if err := subscription.CheckShared(); err != nil {
		return answer, err
	}
	answer, err = call(subscription, h.ctx, request)
	return unlessRevoked(h, answer, err)
}

func checkMember(request api.MemberRequest) error {
	return cmp.Or(need("request_id", request.RequestID != uuid.Nil), need("member_id", request.MemberID != uuid.Nil))
}

func checkLease(request api.Held) error {
	return cmp.Or(
		checkMember(request.MemberRequest),
		need("work_id", request.WorkID != uuid.Nil),
		need("lease_epoch", request.LeaseEpoch != 0),
	)
}
