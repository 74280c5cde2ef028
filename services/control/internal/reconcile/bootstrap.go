package reconcile

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

// bootstrapGroup starts the Raft group if no voter has ever had one.
func (v *Voter) bootstrapGroup(ctx context.Context) {
	if v.Group.Report().LastIndex > 0 {
		v.setNotReady("")
		return
	}
	reports := v.reports(ctx)
	listed := v.report().Listed
	v.setNotReady(membership.ExplainTotalLoss(reports, listed))
	if founders := membership.BootstrapVoters(reports, listed); founders != nil && v.Group.Bootstrap(founders) == nil {
		v.Log.Info("every voter is new, so they form a new group")
	}
}

// bootstrapCatalog returns once the catalog has an id, and reports false if the term ended first.
func (l leader) bootstrapCatalog(ctx context.Context) bool {
	if l.term.Catalog().Riverbed != uuid.Nil {
		return true
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer l.setNotReady("")
	if err := controlrpc.Sync.Serve(ctx, l.Bus, l.refuseSync); err != nil {
		l.Log.Error("cannot answer the bus", "error", err)
		return false
	}
	for mended := time.Now(); l.term.Catalog().Riverbed == uuid.Nil; {
		switch why, lost := membership.BootstrapBlocker(l.present()); {
		case lost:
			l.setNotReady(why)
		case why != "":
			// The voter stays ready, since a platform may start storage only after control.
			l.setNotReady("")
		default:
			if _, err := l.term.Propose(command.Entry{Bootstrap: new(uuid.New())}); err == nil {
				l.Log.Info("founded a new Riverbed")
				return true
			}
		}
		// A voter that was wiped meanwhile has to be taken in, or the next loss would cost the majority.
		if time.Since(mended) > groupInterval {
			l.repairGroup(ctx)
			mended = time.Now()
		}
		if !process.Sleep(ctx, bootstrapPause) {
			return false
		}
	}
	return true
}

// refuseSync gives no mirror an empty catalog, and hears of storage nodes ahead of their first heartbeat.
func (l leader) refuseSync(_ context.Context, request controlrpc.SyncRequest) (catalog.Delta, error) {
	if err := l.recordMember(request.Member); err != nil {
		return catalog.Delta{}, err
	}
	why, _ := membership.BootstrapBlocker(l.present())
	if why == "" {
		return catalog.Delta{}, &rpc.RedirectError{Reason: "the Riverbed is being founded"}
	}
	return catalog.Delta{}, api.Errorf(api.ControlUnavailable, "Control Plane is unavailable: %s", why).
		WithOutcome(api.TryAgain)
}

// setNotReady logs what only an operator can clear, and gives it to readiness probes. Empty clears it.
func (v *Voter) setNotReady(why string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if why != v.notReadyReason && why != "" {
		v.Log.Error(why)
	}
	v.notReadyReason = why
	v.BlockReadiness(why)
}
