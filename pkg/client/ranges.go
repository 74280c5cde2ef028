package client

import (
	"context"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// SplitFeed cuts each of a Feed's ranges in two, and returns once that is done.
// Feeds split by themselves under load; this gets ahead of it. Each call splits again, so
// to be able to settle an api.Unknown outcome, send api.SplitFeed by RunOnce.
func (c *Client) SplitFeed(ctx context.Context, feed string) (api.Reshaped, error) {
	return RunOne[api.Reshaped](ctx, c, api.SplitFeed{Feed: feed})
}

// MergeFeed joins a Feed's ranges in pairs, and returns once that is done.
func (c *Client) MergeFeed(ctx context.Context, feed string) (api.Reshaped, error) {
	return RunOne[api.Reshaped](ctx, c, api.MergeFeed{Feed: feed})
}

// SetHistoryPolicy replaces the limits of a Feed, or of each Feed of a Domain.
// Records beyond them start to go within seconds, for good.
func (c *Client) SetHistoryPolicy(
	ctx context.Context, scope api.Scope, policy api.HistoryPolicy,
) (api.HistoryBinding, error) {
	return RunOne[api.HistoryBinding](ctx, c, api.SetHistoryPolicy{Scope: scope, Policy: policy})
}

// DropHistoryPolicy lifts the scope's own limits. It fails with api.NotFound if it has none.
func (c *Client) DropHistoryPolicy(ctx context.Context, scope api.Scope) error {
	return c.do(ctx, api.ClearHistoryPolicy{Scope: scope})
}

// HistoryPolicies lists those of the Domains and Feeds that the key may read.
func (c *Client) HistoryPolicies(ctx context.Context) ([]api.HistoryBinding, error) {
	return listAll[api.HistoryBinding](ctx, c, api.ListHistoryPolicies)
}
