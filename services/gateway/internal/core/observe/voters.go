package observe

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Voters answers SHOW CONTROL VOTERS.
func (s Service) Voters(ctx context.Context, c api.Show) (api.Result, error) {
	voters, err := bus.AskControl(ctx, s.Bus, controlrpc.Voters, rpc.Nothing{})
	voters = slices.DeleteFunc(voters, func(v api.Voter) bool { return v.Name <= c.After })
	var next string
	if c.Limit > 0 && uint64(len(voters)) > c.Limit {
		voters = voters[:c.Limit]
		next = voters[c.Limit-1].Name
	}
	return catalog.NewPage(voters, "control voters", next), err
}

// RemoveVoter answers REMOVE CONTROL VOTER.
func (s Service) RemoveVoter(ctx context.Context, name string) (api.Result, error) {
	voters, err := bus.AskControl(ctx, s.Bus, controlrpc.RemoveVoter, name)
	const message = "%s is not among the %d control voters now"
	return catalog.NewResult("REMOVE CONTROL VOTER", voters, message, name, len(voters)), err
}

// Recommend counts a sample of pressure, in the counters that control keeps for all callers.
func (s Service) Recommend(ctx context.Context, sample api.ScalingSample) (api.Recommendation, error) {
	if err := sample.Validate(); err != nil {
		return api.Recommendation{}, err
	}
	return bus.AskControl(ctx, s.Bus, controlrpc.Recommend, controlrpc.RecommendRequest{ID: uuid.New(), Sample: sample})
}
