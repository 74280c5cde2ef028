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

// foundGroup starts the Raft group if no voter has ever had one.
func (v *Voter) foundGroup(ctx context.Context) {
	if v.Group.Report().LastIndex > 0 {
		v.hinder("")
		return
	}
	reports, listed := v.reports(ctx), v.report().Listed
	v.hinder(membership.LostByAll(reports, listed))
	if founders := membership.Founders(reports, listed); founders != nil && v.Group.Found(founders) == nil {
		v.Log.Info("every voter is new, so they form a new group")
	}
}

// foundCatalog returns once the catalog has an id, and reports false if the term ended first.
func (l leader) foundCatalog(ctx context.Context) bool {
	if l.term.Catalog().Riverbed != uuid.Nil {
		return true
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer l.hinder("")
	if err := controlrpc.Sync.Serve(ctx, l.Bus, l.refuseSync); err != nil {
		l.Log.Error("cannot answer the bus", "error", err)
		return false
	}
	for mended := time.Now(); l.term.Catalog().Riverbed == uuid.Nil; {
		switch why, lost := membership.Unfounded(l.present()); {
		case lost:
			l.hinder(why)
		case why != "":
			// The voter stays ready, since a platform may start storage only after control.
			l.hinder("")
		default:
			if _, err := l.term.Propose(command.Entry{Found: new(uuid.New())}); err == nil {
				l.Log.Info("founded a new Riverbed")
				return true
			}
		}
		// A voter that was wiped meanwhile has to be taken in, or the next loss would cost the majority.
		if time.Since(mended) > groupInterval {
			l.mendGroup(ctx)
			mended = time.Now()
		}
		if !process.Sleep(ctx, foundingPause) {
			return false
		}
	}
	return true
}

// refuseSync gives no mirror an empty catalog, and hears of storage nodes ahead of their first beat.
func (l leader) refuseSync(_ context.Context, request controlrpc.SyncRequest) (catalog.Delta, error) {
	if err := l.hear(request.Member); err != nil {
		return catalog.Delta{}, err
	}
	why, _ := membership.Unfounded(l.present())
	if why == "" {
		return catalog.Delta{}, &rpc.RedirectError{Reason: "the Riverbed is being founded"}
	}
	return catalog.Delta{}, api.Errorf(api.ControlUnavailable, "Control Plane is unavailable: %s", why).
		WithOutcome(api.TryAgain)
}

// hinder logs what only an operator can clear, and gives it to readiness probes. Empty clears it.
func (v *Voter) hinder(why string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if why != v.hindrance && why != "" {
		v.Log.Error(why)
	}
	v.hindrance = why
	v.Hinder(why)
}
