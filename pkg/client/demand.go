package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

var feedDemandRoute = route[none, api.FeedDemand]{method: http.MethodGet, path: api.RouteFeedDemand}

// FeedDemand counts each Feed's appends and reads over the whole Riverbed. Appends
// show within about a second.
func (c *Client) FeedDemand(ctx context.Context) (api.FeedDemand, error) {
	return feedDemandRoute.call(ctx, c, none{})
}

// HotKeys lists the keys that dominate a range of the Feed or, if feed is empty, of any.
func (c *Client) HotKeys(ctx context.Context, feed string) ([]api.HotKey, error) {
	hot, err := getWith[api.HotKeys](ctx, c, api.RouteHotKeys, url.Values{"feed": {feed}})
	return hot.HotKeys, err
}

// TokenOf is what HotKeys calls a key, since the Riverbed reports no key's bytes.
func TokenOf(key []byte) api.Token { return order.HashOf(key).Token() }
