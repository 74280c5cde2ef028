package core

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admin"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
)

// holdSubscription finds a Subscription, and holds the right to use it: read on its source, which is
// a Feed or the whole of a Domain, and no other Role as its owner.
func (r *Request) holdSubscription(ctx context.Context, name string) (hold, consume.Subscription, error) {
	if name == "" {
		return hold{}, consume.Subscription{}, MissingField("subscription")
	}
	if err := r.permit(ctx, func(a catalog.Access) error { return a.UseSubscription(name) }); err != nil {
		return hold{}, consume.Subscription{}, err
	}
	row, err := catalogcache.Resolve(ctx, r.core.catalog, func(state catalog.State) (catalog.Subscription, error) {
		return state.Subscription(name)
	})
	if err != nil {
		return hold{}, consume.Subscription{}, err
	}
	h, err := r.hold(ctx, func(a catalog.Access) error { return a.KeepUsingSubscription(row) })
	return h, r.core.consume.Subscription(row), err
}

// SubscriptionState lists a Subscription's members and leases. It needs read on the source.
func (r *Request) SubscriptionState(ctx context.Context, name string) (api.MemberState, error) {
	h, subscription, err := r.holdSubscription(ctx, name)
	if err != nil {
		return api.MemberState{}, err
	}
	defer h.release()
	state, err := subscription.State(h.ctx)
	return unlessRevoked(h, state, err)
}

// SeekSubscription moves a Subscription. It needs read on its source and, from any but its owner,
// manage on its Domain.
func (r *Request) SeekSubscription(ctx context.Context, request api.SubscriptionSeek) (api.Sought, error) {
	name := request.Subscription
	if err := cmp.Or(need("request_id", request.RequestID != uuid.Nil), need("subscription", name != "")); err != nil {
		return api.Sought{}, err
	}
	attempt := catalog.NewAttempt(api.SeekSubscription{}.Tag(), name, request, r.caller(), request.RequestID)
	moves := func(a catalog.Access) error { return a.Permit(api.SeekSubscription{Name: name, Feed: request.Feed}) }
	if err := r.permit(ctx, moves); err != nil {
		return api.Sought{}, r.core.admin.AuditRefusal(ctx, attempt, err)
	}
	h, subscription, err := r.holdSubscription(ctx, name)
	if err != nil {
		return api.Sought{}, r.core.admin.AuditRefusal(ctx, attempt, err)
	}
	defer h.release()
	if err := r.claim(h.ctx, api.KindSubscription, name); err != nil {
		return api.Sought{}, r.core.admin.AuditRefusal(ctx, attempt, err)
	}
	sought, err := admin.Audited(ctx, r.core.admin, attempt, func() (api.Sought, error) {
		return subscription.Seek(h.ctx, request)
	})
	return unlessRevoked(h, sought, err)
}

// SubscriptionProgress gives a Subscription's frontier, lag and replicas. It needs manage
// on *, and read on the source.
func (r *Request) SubscriptionProgress(ctx context.Context, name string) (api.SubscriptionProgress, error) {
	if err := r.permit(ctx, catalog.Access.Admin); err != nil {
		return api.SubscriptionProgress{}, err
	}
	h, subscription, err := r.holdSubscription(ctx, name)
	if err != nil {
		return api.SubscriptionProgress{}, err
	}
	defer h.release()
	progress, err := subscription.Progress(h.ctx)
	return unlessRevoked(h, progress, err)
}
