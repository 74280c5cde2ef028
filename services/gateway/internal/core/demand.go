package core

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// FeedDemand counts each Feed's appends and reads. It needs manage on *.
func (r *Request) FeedDemand(ctx context.Context) (api.FeedDemand, error) {
	if err := r.permit(ctx, catalog.Access.Admin); err != nil {
		return api.FeedDemand{}, err
	}
	return r.core.observe.FeedDemand(ctx)
}

// ReaderDemand counts each Reader's calls. It needs manage on *.
func (r *Request) ReaderDemand(ctx context.Context) (api.ReaderDemand, error) {
	if err := r.permit(ctx, catalog.Access.Admin); err != nil {
		return api.ReaderDemand{}, err
	}
	return r.core.consume.ReaderDemand(ctx, r.core.cfg.Name)
}

// SubscriptionDemand counts each Subscription's calls. It needs manage on *.
func (r *Request) SubscriptionDemand(ctx context.Context) (api.SubscriptionDemand, error) {
	if err := r.permit(ctx, catalog.Access.Admin); err != nil {
		return api.SubscriptionDemand{}, err
	}
	return r.core.consume.SubscriptionDemand(ctx, r.core.cfg.Name)
}

// PipeDemand counts each Pipe's work. It needs manage on *.
func (r *Request) PipeDemand(ctx context.Context) (api.PipeDemand, error) {
	if err := r.permit(ctx, catalog.Access.Admin); err != nil {
		return api.PipeDemand{}, err
	}
	return r.core.admin.PipeDemand(ctx, r.core.cfg.Name)
}

// IndexDemand counts each Index's queries. It needs manage on *.
func (r *Request) IndexDemand(ctx context.Context) (api.IndexDemand, error) {
	if err := r.permit(ctx, catalog.Access.Admin); err != nil {
		return api.IndexDemand{}, err
	}
	return r.core.query.IndexDemand(ctx, r.core.observe)
}

// HotKeys lists the keys that dominate a range of one Feed or, without a name, of any.
// It needs manage on *.
func (r *Request) HotKeys(ctx context.Context, feed string) (api.HotKeys, error) {
	if err := r.permit(ctx, catalog.Access.Admin); err != nil {
		return api.HotKeys{}, err
	}
	return r.core.observe.HotKeys(ctx, feed)
}
