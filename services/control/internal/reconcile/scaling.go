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
func (a *placer) serveScaling() error {
	return errors.Join(
		controlrpc.GetInventory.Serve(a.ctx, a.Bus, a.inventory), controlrpc.SaveProgress.Serve(a.ctx, a.Bus, a.saveProgress), controlrpc.Recommend.Serve(a.ctx, a.Bus, a.recommend),
		controlrpc.Voters.Serve(a.ctx, a.Bus, a.voters), controlrpc.RemoveVoter.Serve(a.ctx, a.Bus, a.removeVoter))
}

func (l leader) recommend(_ context.Context, advice controlrpc.RecommendRequest) (api.Recommendation, error) {
	nodes := 0
	for _, instance := range l.instances(l.term.Catalog()) {
		if instance.Service == controlrpc.Storage && instance.Running && instance.Registered {
			nodes++
		}
	}
	ledger, err := l.updateScaling(func(ledger scaling.State) (scaling.State, error) {
		return ledger.Recommend(advice.ID, advice.Sample, nodes), nil
	})
	return ledger.Answer, err
}

func (l leader) saveProgress(_ context.Context, note controlrpc.ProgressUpdate) (rpc.Nothing, error) {
	_, err := l.updateScaling(func(ledger scaling.State) (scaling.State, error) {
		if kept := ledger.Services[string(note.Service)]; kept != note.Was && kept != note.Now {
			return ledger, api.Errorf(api.RequestConflict, "another autoscaler is at work on %s", note.Service).WithRemedy("run only one")
		}
		return ledger.With(string(note.Service), note.Now), nil
	})
	return rpc.Nothing{}, err
}

// updateScaling commits a change to the Ledger, which no mirror needs to hear of.
func (l leader) updateScaling(change func(scaling.State) (scaling.State, error)) (scaling.State, error) {
	l.updateMu.Lock()
	defer l.updateMu.Unlock()
	// A call left over from an earlier term must not build on what it saw then.
	if _, err := l.term.Read(); err != nil {
		return scaling.State{}, err
	}
	ledger, err := change(l.term.Scaling())
	if err == nil {
		_, err = l.term.Propose(command.Entry{Scaling: &ledger})
	}
	return ledger, err
}
