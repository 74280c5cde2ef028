package client

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Status says what is wrong with the Riverbed, if anything, and needs no control leader.
// It fails only if no gateway answers: ill health is in the Diagnosis. A member may hold
// a page, and a record may wait, for patience before that is mentioned. Zero means
// api.DefaultPatience.
func (c *Client) Status(ctx context.Context, patience time.Duration) (api.Diagnosis, error) {
	path := api.RouteStatus
	if patience != 0 {
		path += fmt.Sprint("?patience_ms=", patience.Milliseconds())
	}
	return route[none, api.Diagnosis]{method: http.MethodGet, path: path}.call(ctx, c, none{})
}

// Rates measures the Riverbed's traffic. Unless the gateway has been asked in the last
// ten seconds, that takes one or two.
func (c *Client) Rates(ctx context.Context) (api.Rates, error) {
	return route[none, api.Rates]{method: http.MethodGet, path: api.RouteRates}.call(ctx, c, none{})
}
