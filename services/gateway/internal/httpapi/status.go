package httpapi

import (
	"strconv"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

var watchers = needing("read on *")

var statusRoutes = []route{
	get(api.RouteStatus, watchers, (*API).status, openapi.Operation{
		Summary: "Say what is wrong, why, and what to do; 200 whatever is found", Response: api.Diagnosis{},
		Query: struct {
			PatienceMillis int64 `json:"patience_ms,omitempty"`
		}{},
	}),
	get(api.RouteRates, watchers, (*API).rates, openapi.Operation{Summary: "Measure appends and reads a second", Response: api.Rates{}}),
}

func (a *API) status(c *call) error {
	if err := c.permit(catalog.Access.ReadsAll); err != nil {
		return err
	}
	patience := api.DefaultPatience
	if text := c.URL.Query().Get("patience_ms"); text != "" {
		millis, err := strconv.ParseUint(text, 10, 40)
		if err != nil {
			return api.Errorf(api.InvalidRequest, "patience_ms is %.40q", text).WithRemedy("give a whole number of milliseconds, such as 30000")
		}
		patience = time.Duration(millis) * time.Millisecond
	}
	return reply(c, a.Admin.Status(c.Context(), patience), nil)
}

func (a *API) rates(c *call) error {
	if err := c.permit(catalog.Access.ReadsAll); err != nil {
		return err
	}
	rates, err := a.Observe.Rates(c.Context())
	return reply(c, rates, err)
}
