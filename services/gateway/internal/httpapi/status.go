package httpapi

import (
	"strconv"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

var watchers = needing("read on *")

var statusRoutes = []route{
	get(api.RouteStatus, watchers, status, openapi.Operation{
		Summary: "Say what is wrong, why, and what to do; 200 whatever is found", Response: api.Diagnosis{},
		Query: struct {
			PatienceMillis int64 `json:"patience_ms,omitempty"`
		}{},
	}),
	get(api.RouteRates, watchers, withoutBody((*core.Request).Rates), openapi.Operation{
		Summary: "Measure appends and reads a second", Response: api.Rates{},
	}),
}

func status(c *call) error {
	// A key without the right gets 401 even if its query is malformed.
	if err := c.api.Core.CheckReadsAll(c.Context(), c.principal); err != nil {
		return err
	}
	patience := api.DefaultPatience
	if text := c.URL.Query().Get("patience_ms"); text != "" {
		millis, err := strconv.ParseUint(text, 10, 40)
		if err != nil {
			return api.Errorf(api.InvalidRequest, "patience_ms is %.40q", text).
				WithRemedy("give a whole number of milliseconds, such as 30000")
		}
		patience = time.Duration(millis) * time.Millisecond
	}
	diagnosis, err := c.core.Status(c.Context(), patience)
	return reply(c, diagnosis, err)
}
