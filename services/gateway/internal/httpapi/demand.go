package httpapi

import (
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

var demandRoutes = []route{
	get(api.RouteFeedDemand, admins, withoutBody((*core.Request).FeedDemand), openapi.Operation{
		Summary: "Count each Feed's appends and reads", Response: api.FeedDemand{},
	}),
	get(api.RouteReaderDemand, admins, withoutBody((*core.Request).ReaderDemand), openapi.Operation{
		Summary: "Count each Reader's calls", Response: api.ReaderDemand{},
	}),
	get(api.RouteSubscriptionDemand, admins, withoutBody((*core.Request).SubscriptionDemand), openapi.Operation{
		Summary: "Count each Subscription's calls", Response: api.SubscriptionDemand{},
	}),
	get(api.RoutePipeDemand, admins, withoutBody((*core.Request).PipeDemand), openapi.Operation{
		Summary: "Count each Pipe's work", Response: api.PipeDemand{},
	}),
	get(api.RouteIndexDemand, admins, withoutBody((*core.Request).IndexDemand), openapi.Operation{
		Summary: "Count the queries of each Index", Response: api.IndexDemand{},
	}),
	get(api.RouteHotKeys, admins, hotKeys, openapi.Operation{
		Summary: "List the keys that dominate a range", Response: api.HotKeys{},
		Query: struct {
			Feed string `json:"feed,omitempty"`
		}{},
	}),
}

func hotKeys(c *call) error {
	hot, err := c.core.HotKeys(c.Context(), c.URL.Query().Get("feed"))
	return reply(c, hot, err)
}
