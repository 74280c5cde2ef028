package httpapi

import (
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

var demandRoutes = []route{
	get(api.RouteFeedDemand, admins, (*API).feedDemand, openapi.Operation{Summary: "Count each Feed's appends and reads", Response: api.FeedDemand{}}),
	get(api.RouteReaderDemand, admins, (*API).readerDemand, openapi.Operation{Summary: "Count each Reader's calls", Response: api.ReaderDemand{}}),
	get(api.RouteSubscriptionDemand, admins, (*API).subscriptionDemand, openapi.Operation{Summary: "Count each Subscription's calls", Response: api.SubscriptionDemand{}}),
	get(api.RoutePipeDemand, admins, (*API).pipeDemand, openapi.Operation{Summary: "Count each Pipe's work", Response: api.PipeDemand{}}),
	get(api.RouteHotKeys, admins, (*API).hotKeys, openapi.Operation{
		Summary: "List the keys that dominate a range", Response: api.HotKeys{},
		Query: struct {
			Feed string `json:"feed,omitempty"`
		}{},
	}),
}

func (a *API) feedDemand(c *call) error {
	demand, err := a.Observe.FeedDemand(c.Context())
	return reply(c, demand, err)
}

func (a *API) readerDemand(c *call) error {
	return served(c, nil, a.Consume.ReaderDemand, a.Observe.Node)
}

func (a *API) subscriptionDemand(c *call) error {
	return served(c, nil, a.Consume.SubscriptionDemand, a.Observe.Node)
}

func (a *API) pipeDemand(c *call) error { return served(c, nil, a.Admin.PipeDemand, a.Observe.Node) }

func (a *API) hotKeys(c *call) error {
	hot, err := a.Observe.HotKeys(c.Context(), c.URL.Query().Get("feed"))
	return reply(c, hot, err)
}
