package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Profile returns a profile of one service's process, which `go tool pprof` reads.
// It blocks for as long as the profile watches, and needs manage on *.
func (c *Client) Profile(ctx context.Context, r api.ProfileRequest) ([]byte, error) {
	query := url.Values{
		"service": {r.Service}, "node": {r.Node}, "kind": {string(r.Kind)}, "seconds": {strconv.Itoa(r.Seconds)},
	}
	return route[none, []byte]{
		method: http.MethodGet, path: api.RouteProfile + "?" + query.Encode(),
		accept: api.MediaProfile, parse: func(_ http.Header, profile []byte) ([]byte, error) { return profile, nil },
	}.call(ctx, c, none{})
}
