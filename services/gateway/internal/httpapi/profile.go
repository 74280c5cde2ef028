package httpapi

import (
	"cmp"
	"strconv"

	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/profile"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func (a *API) profile(c *call) error {
	query := c.URL.Query()
	seconds, err := strconv.Atoi(cmp.Or(query.Get("seconds"), "0"))
	if err != nil {
		return api.Errorf(api.InvalidRequest, "seconds cannot be %.40q", query.Get("seconds")).WithRemedy("give a whole number, up to %d", api.MaxProfileSeconds)
	}
	taken, err := profile.Fetch(c.Context(), a.Observe.Bus, api.ProfileRequest{
		Service: cmp.Or(query.Get("service"), string(controlrpc.Gateway)), Node: cmp.Or(query.Get("node"), a.Observe.Node),
		Kind: api.ProfileKind(query.Get("kind")), Seconds: seconds,
	})
	if err != nil {
		return err
	}
	c.begin(api.MediaProfile)
	defer c.boundWrites()()
	_, err = c.w.Write(taken)
	return gone(err)
}
