package httpapi

import (
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// measured times a route and counts its refusals. The label is the route's own path,
// never the request's, so no caller can make a new series.
func (a *API) measured(path string, handle handler) handler {
	timer := a.Metrics.Timer("whitewater_gateway_request_seconds",
		"The time to serve a request; for a stream, how long it was open", "route", path)
	refusals := a.Metrics.EventCounter("whitewater_gateway_refusals_total",
		"The requests that failed, by error code, and whether the client or the server was at fault")
	return func(c *call) error {
		began := time.Now()
		err := handle(c)
		timer.Since(began)
		if err != nil && c.Context().Err() == nil {
			code := api.AsError(err).Code
			fault := "client"
			if code.Status() >= 500 {
				fault = "server"
			}
			refusals.Add("route", path, "code", string(code), "fault", fault)
		}
		return err
	}
}
