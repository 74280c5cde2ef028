package httpapi

import (
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

var clusterRoutes = []route{
	get(api.RouteMembers, admins.orOpen(), (*API).members, openapi.Operation{Summary: "List the nodes that are running", Response: []api.Member{}}),
	get(api.RouteNodeMetrics, admins.orOpen(), (*API).nodeMetrics, openapi.Operation{Summary: "Count what this node serves and keeps", Response: api.NodeMetrics{}}),
	get(api.RouteControlPlane, admins, (*API).controlStatus, openapi.Operation{Summary: "Describe the control voters", Response: api.ControlStatus{}}),
	get(api.RouteProfile, admins, (*API).profile, openapi.Operation{
		Summary: "Take a profile of one service's process, in pprof's format", Gives: api.MediaProfile,
		Query: api.ProfileRequest{Service: "storage", Node: "node-1", Kind: api.ProfileHeap},
	}),
	post(api.RouteRecommend, admins.orOpen(), (*API).recommend, openapi.Operation{
		Summary: "Count a sample of pressure, and say whether to add or remove a storage node", Response: api.Recommendation{},
		Body: api.ScalingSample{Pressure: 0.5, Policy: api.ScalingPolicy{
			MinNodes: 3, MaxNodes: 12, ScaleOutThreshold: 0.75, ScaleInThreshold: 0.25, ScaleOutSamples: 6, ScaleInSamples: 30, CooldownSamples: 12,
		}},
	}),
}

func (a *API) recommend(c *call) error {
	sample, err := decode[api.ScalingSample](c)
	if err != nil {
		return err
	}
	recommendation, err := a.Observe.Recommend(c.Context(), sample)
	return reply(c, recommendation, err)
}

func (a *API) members(c *call) error {
	members, err := a.Observe.Members(c.Context())
	return reply(c, members, err)
}

func (a *API) nodeMetrics(c *call) error {
	metrics, err := a.Observe.Metrics(c.Context())
	return reply(c, metrics, err)
}

func (a *API) controlStatus(c *call) error {
	status, err := a.Observe.Control(c.Context())
	return reply(c, status, err)
}
