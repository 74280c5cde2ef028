package client

import (
	"context"
	"net/http"

	"github.com/whitewater-go/whitewater/pkg/api"
)

var (
	membersRoute = route[none, []api.Member]{method: http.MethodGet, path: api.RouteMembers}
	metricsRoute = route[none, api.NodeMetrics]{method: http.MethodGet, path: api.RouteNodeMetrics}
	controlRoute = route[none, api.ControlStatus]{method: http.MethodGet, path: api.RouteControlPlane}
)

// Members lists the nodes that have sent a heartbeat in the last ten seconds.
func (c *Client) Members(ctx context.Context) ([]api.Member, error) {
	return membersRoute.call(ctx, c, none{})
}

// NodeMetrics describes the node whose gateway is next in turn.
func (c *Client) NodeMetrics(ctx context.Context) (api.NodeMetrics, error) {
	return metricsRoute.call(ctx, c, none{})
}

// ControlStatus describes the control voters.
func (c *Client) ControlStatus(ctx context.Context) (api.ControlStatus, error) {
	return controlRoute.call(ctx, c, none{})
}

// Compatibility says which formats the Riverbed's nodes speak.
func (c *Client) Compatibility(ctx context.Context) (api.Compatibility, error) {
	return RunOne[api.Compatibility](ctx, c, api.Show{Kind: api.ListCompatibility})
}

// Placement says which nodes hold a Feed, and which of them owns each range.
func (c *Client) Placement(ctx context.Context, feed string) (api.Placement, error) {
	return RunOne[api.Placement](ctx, c, api.InspectPlacement{Feed: feed})
}

// RecoverFeed says what going on from a Feed's one surviving copy would lose and,
// if confirm is set, does it.
func (c *Client) RecoverFeed(ctx context.Context, feed string, confirm bool) (api.Recovery, error) {
	return RunOne[api.Recovery](ctx, c, api.RecoverFeed{Feed: feed, Confirm: confirm})
}

// RecoverRiverbed is RecoverFeed for every range, the Riverbed's own included.
func (c *Client) RecoverRiverbed(ctx context.Context, confirm bool) (api.Recovery, error) {
	return RunOne[api.Recovery](ctx, c, api.RecoverRiverbed{Confirm: confirm})
}
