package client

import (
	"context"
	"net/http"

	"github.com/whitewater-go/whitewater/pkg/api"
)

var recommendRoute = route[api.ScalingSample, api.Recommendation]{
	method: http.MethodPost, path: api.RouteRecommend, writes: true,
}

// RecommendScaling counts one sample of pressure and says whether to add or remove a
// storage node. It changes nothing else. All callers share one set of counters, and
// a sample whose answer was lost may count twice.
func (c *Client) RecommendScaling(ctx context.Context, sample api.ScalingSample) (api.Recommendation, error) {
	return recommendRoute.call(ctx, c, sample)
}

// Voters lists the members of control's Raft group, by name.
func (c *Client) Voters(ctx context.Context) ([]api.Voter, error) {
	return listAll[api.Voter](ctx, c, api.ListControlVoters)
}

// RemoveVoter takes a stopped control voter out of the group, and lists those that
// are left. It fails with api.NotAllowed if the voter runs, or fewer than three
// would be left. A name that is not in the group is no error.
func (c *Client) RemoveVoter(ctx context.Context, name string) ([]api.Voter, error) {
	return RunOne[[]api.Voter](ctx, c, api.RemoveControlVoter{Name: name})
}
