package reconcile

import (
	"context"
	"errors"

	"github.com/whitewater-go/whitewater/internal/catalog/scaling"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
)

// serveScaling answers those who change how many of each service there are.
func (p *placer) serveScaling() error {
	return errors.Join(
		controlrpc.GetInventory.Serve(p.ctx, p.Bus, p.inventory),
		controlrpc.SaveProgress.Serve(p.ctx, p.Bus, p.saveProgress),
		controlrpc.Recommend.Serve(p.ctx, p.Bus, p.recommend),
		controlrpc.Voters.Serve(p.ctx, p.Bus, p.voters),
		controlrpc.RemoveVoter.Serve(p.ctx, p.Bus, p.removeVoter),
	)
}

func (l leader) recommend(_ context.Context, request controlrpc.RecommendRequest) (api.Recommendation, error) {
	nodes := 0
	for _, instance := range l.instances(l.term.Catalog()) {
		if instance.Service == controlrpc.Storage && instance.Running && instance.Registered {
			nodes++
		}
	}
	state, err := l.updateScaling(func(state scaling.State) (scaling.State, error) {
		return state.Recommend(request.ID, request.Sample, nodes), nil
	})
	return state.Answer, err
}

func (l leader) saveProgress(_ context.Context, update controlrpc.ProgressUpdate) (rpc.Nothing, error) {
	_, err := l.updateScaling(func(state scaling.State) (scaling.State, error) {
		if kept := state.Services[string(update.Service)]; kept != update.Was && kept != update.Now {
			return state, api.Errorf(api.RequestConflict, "another autoscaler is at work on %s", update.Service).
				WithRemedy("run only one")
		}
		return state.With(string(update.Service), update.Now), nil
	})
	return rpc.Nothing{}, err
}

// updateScaling commits a change to the scaling State, which no mirror needs to hear of.
func (l leader) updateScaling(change func(scaling.State) (scaling.State, error)) (scaling.State, error) {
	l.updateMu.Lock()
	defer l.updateMu.Unlock()
	// A call left over from an earlier term must not build on what it saw then.
	if _, err := l.term.Read(); err != nil {
		return scaling.State{}, err
	}
	state, err := change(l.term.Scaling())
	if err == nil {
		_, err = l.term.Propose(command.Entry{Scaling: &state})
	}
	return state, err
}
