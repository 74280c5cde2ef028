package reconcile

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

// A voter that was started from an old copy, and met nobody who knew, can help to elect a leader that lacks
// committed changes. From then on the leader's history is the only one. Whoever has the other gives it up.

const (
	// compareHistory asks the leader whether its history holds a voter's.
	compareHistory rpc.Subject[voterHistory, historyVerdict] = "control.history"

	historyInterval = time.Second
)

type voterHistory struct {
	ID      membership.ServerID `json:"id"`
	Agreed  command.Point       `json:"agreed"`
	Reached command.Point       `json:"reached"`
	// Reported says that a leader has dealt with the loss already.
	Reported bool `json:"reported,omitempty"`
}

type historyVerdict struct {
	// Lost says that the voter has seen changes committed which the leader lacks.
	Lost bool `json:"lost,omitempty"`
	// Differs says that its catalog still has them, and MayDiscard that the group can go on while it refills.
	Differs    bool `json:"differs,omitempty"`
	MayDiscard bool `json:"spared,omitempty"`
}

func (v *Voter) checkHistory(ctx context.Context) {
	reported := false
	for process.Sleep(ctx, historyInterval) {
		own := voterHistory{ID: v.Group.ID(), Agreed: v.Group.Agreed(), Reached: v.Group.Reached(), Reported: reported}
		verdict, err := bus.AskControl(ctx, v.Bus, compareHistory, own)
		if err != nil {
			continue
		}
		v.applyVerdict(verdict, own)
		reported = verdict.Differs
	}
}

// applyVerdict acts on what the leader has said of this voter's history.
func (v *Voter) applyVerdict(verdict historyVerdict, own voterHistory) {
	if verdict.Lost && !own.Reported {
		v.Log.Error("this voter has seen catalog changes committed that the leader lacks; they are lost")
	}
	switch {
	case verdict.Differs:
		v.Group.StopCampaigning()
		if verdict.MayDiscard {
			v.Group.DiscardData()
		}
	case verdict.Lost || own.Reached.Index > own.Agreed.Index:
		v.Group.Agree(own.Reached)
	}
}

func (l leader) compareHistory(ctx context.Context, voter voterHistory) (historyVerdict, error) {
	// A deposed leader must agree to nothing.
	state, err := l.term.Read()
	if err != nil {
		return historyVerdict{}, err
	}
	agreed, err := l.term.Holds(voter.Agreed)
	if err != nil {
		return historyVerdict{}, err
	}
	reached, err := l.term.Holds(voter.Reached)
	if err != nil || agreed && reached {
		return historyVerdict{}, err
	}
	if !voter.Reported {
		witness := controlrpc.Member{Service: controlrpc.Control, Node: voter.ID.Name()}
		if err := l.renew(ctx, state, witness); err != nil {
			return historyVerdict{}, err
		}
	}
	mayDiscard := membership.HasQuorumWithout(l.term.Servers(), l.reports(ctx), voter.ID)
	return historyVerdict{Lost: true, Differs: !reached, MayDiscard: mayDiscard}, nil
}

// readFor is Read for a mirror. If the mirror has another history, the catalog first gets a new id.
func (l leader) readFor(ctx context.Context, request controlrpc.SyncRequest) (catalog.State, error) {
	state, err := l.term.Read()
	// A mirror that names no Line does not say which history it has, so it is no evidence of a loss.
	if err != nil || request.Has.Riverbed != state.Riverbed || request.Has.Line == uuid.Nil {
		return state, err
	}
	held, err := l.term.Holds(command.Point{Line: request.Has.Line, Change: request.Has.Change})
	if err == nil && !held {
		err = l.renew(ctx, state, request.Member)
	}
	if err != nil || held && request.Has.Change <= state.Change {
		return state, err
	}
	return l.term.Read()
}

func (l leader) renew(ctx context.Context, state catalog.State, witness controlrpc.Member) error {
	renewal := command.Renewal{Was: state.Riverbed, Now: uuid.New()}
	// Mirrors find the new id at their next sync. A push would wait for the very one that is asking.
	applied, err := l.tracedPropose(ctx, command.Entry{Renew: &renewal})
	if err == nil && applied.After.Riverbed == renewal.Now {
		l.Log.Error("the catalog has lost committed changes, because a voter was started from an old copy; "+
			"every copy of it is being refilled. Check recent changes, above all revoked keys",
			"seen_by", witness.Service, "on", witness.Node, "policies", command.HistoryPolicies(state))
	}
	return err
}
