package httpapi

import (
	"cmp"
	"strconv"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

var clusterRoutes = []route{
	get(api.RouteMembers, admins.orOpen(), withoutBody((*core.Request).Nodes), openapi.Operation{
		Summary: "List the nodes that are running", Response: []api.Member{},
	}),
	get(api.RouteNodeMetrics, admins.orOpen(), withoutBody((*core.Request).NodeMetrics), openapi.Operation{
		Summary: "Count what this node serves and keeps", Response: api.NodeMetrics{},
	}),
	get(api.RouteControlPlane, admins, withoutBody((*core.Request).ControlStatus), openapi.Operation{
		Summary: "Describe the control voters", Response: api.ControlStatus{},
	}),
	get(api.RouteProfile, admins, profile, openapi.Operation{
		Summary: "Take a profile of one service's process, in pprof's format", Gives: api.MediaProfile,
		Query: api.ProfileRequest{Service: "storage", Node: "node-1", Kind: api.ProfileHeap},
	}),
	post(api.RouteRecommend, admins.orOpen(), withBody((*core.Request).RecommendScaling), openapi.Operation{
		Summary:  "Count a sample of pressure, and say whether to add or remove a storage node",
		Response: api.Recommendation{},
		Body: api.ScalingSample{Pressure: 0.5, Policy: api.ScalingPolicy{
			MinNodes: 3, MaxNodes: 12, ScaleOutThreshold: 0.75, ScaleInThreshold: 0.25,
			ScaleOutSamples: 6, ScaleInSamples: 30, CooldownSamples: 12,
		}},
	}),
}

func profile(c *call) error {
	query := c.URL.Query()
	seconds, err := strconv.Atoi(cmp.Or(query.Get("seconds"), "0"))
	if err != nil {
		return api.Errorf(api.InvalidRequest, "seconds cannot be %.40q", query.Get("seconds")).
			WithRemedy("give a whole number, up to %d", api.MaxProfileSeconds)
	}
	taken, err := c.core.Profile(c.Context(), api.ProfileRequest{
		Service: query.Get("service"), Node: query.Get("node"),
		Kind: api.ProfileKind(query.Get("kind")), Seconds: seconds,
	})
	if err != nil {
		return err
	}
	c.begin(api.MediaProfile)
	defer c.boundWrites()()
	_, err = c.w.Write(taken)
	return connectionError(err)
}
