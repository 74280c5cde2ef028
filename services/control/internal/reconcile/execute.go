package reconcile

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
	"github.com/whitewater-go/whitewater/services/control/internal/placement"
)

// execute commits a user's statement, and returns once it has taken effect on storage too.
func (l leader) execute(ctx context.Context, s controlrpc.Statement) (controlrpc.Executed, error) {
	if err := l.requireDiskSpace(s); err != nil {
		return controlrpc.Executed{}, err
	}
	statement, err := l.newStatement(ctx, s)
	if err != nil {
		return controlrpc.Executed{}, err
	}
	outcome, err := l.commit(ctx, command.Entry{Statement: &statement})
	switch {
	case err != nil:
		return controlrpc.Executed{}, err
	case outcome.Refusal == nil:
	case outcome.Refusal.Code == api.Unauthorized:
		// The words are the same as the gateway's, so that the two cannot be told apart.
		return controlrpc.Executed{}, outcome.Refusal
	default:
		return controlrpc.Executed{}, outcome.Refusal.WithContext("Control Plane rejected command")
	}
	// A retry comes through here again, so an unfinished fence is never skipped.
	result, err := l.applyToStorage(ctx, outcome.Effect)
	if err != nil {
		const cause = "the change is in the catalog, but storage has not confirmed it: %s"
		return controlrpc.Executed{}, api.Errorf(api.ControlUnavailable, cause, api.AsError(err).Cause).
			WithRemedy("bring back the storage nodes, then send the same request again")
	}
	if takesRights(s.Command.Command) {
		result = namingUnheard(result, outcome.unheard)
	}
	return controlrpc.Executed{Revision: outcome.Revision, Result: result}, nil
}

// newStatement turns the message into what the log stores.
func (l leader) newStatement(ctx context.Context, s controlrpc.Statement) (statement command.Statement, err error) {
	proposal := l.newProposal(s.Command)
	proposal.Caller = s.Caller
	proposal.Issuer = issuerFor(l.term.Catalog(), l.term.Number())
	if s.Denied == nil {
		proposal.Extent, err = feeds.ExtentFor(ctx, l.storage, l.term.Catalog(), s.Command.Command)
	}
	key := command.Key{RequestID: s.RequestID, Position: s.Position}
	return command.Statement{Key: key, Proposal: proposal, Body: s.Body, Denied: s.Denied}, err
}

// newProposal settles what the state machine must not decide for itself.
func (l leader) newProposal(c api.Tagged) catalog.Proposal {
	p := catalog.Proposal{Command: c, Now: time.Now().UnixNano(), Seed: uuid.New(), Rules: catalog.CurrentRules}
	switch c.Command.(type) {
	case api.CreateFeed, api.DefineStateStore, api.DefinePipe, api.CreateRejects:
		var candidates []placement.Candidate
		for row := range l.term.Catalog().Nodes.All() {
			candidates = append(candidates, placement.Candidate{Node: row, Live: l.isLive(row.ID)})
		}
		p.Placement = placement.NewFeed(p.Seed, l.RangesPerFeed, candidates)
	}
	switch c.Command.(type) {
	case api.DefinePipe, api.MovePipe:
		p.Workers = l.workers()
	}
	return p
}

// applyToStorage does what a committed statement still needs of storage, and returns the statement's result.
func (l leader) applyToStorage(ctx context.Context, effect catalog.Effect) (api.Result, error) {
	switch {
	case effect.Moved != uuid.Nil:
		return effect.Result, l.commitCutoffs(ctx, effect.Moved)
	case effect.Fence == nil:
		return effect.Result, nil
	case effect.Fence.Seal:
		return l.seal(ctx, effect.Fence.Feed)
	}
	return effect.Result, l.storage.Fence(ctx, *effect.Fence)
}

// seal has every range end the Feed, and records where it ended.
func (l leader) seal(ctx context.Context, id uuid.UUID) (api.Result, error) {
	if feed, _ := l.term.Catalog().Feeds.Get(id); feed.Phase == catalog.Sealed || feed.Dropped {
		return feed.SealResult(), nil
	}
	if err := l.storage.Fence(ctx, catalog.Fence{Feed: id, Seal: true}); err != nil {
		return api.Result{}, err
	}
	horizon, err := l.storage.Horizon(ctx, id)
	if err != nil {
		return api.Result{}, err
	}
	if !horizon.Ended() {
		return api.Result{}, api.Errorf(api.Unavailable, "a range of the Feed is not sealed yet")
	}
	ending := catalog.SealEnd{Feed: id}
	if horizon.Expired > 0 { // there may be no record left to take the Cursor from
		ending.Last = order.EndOf(horizon.Expired).Cursor(id)
	}
	for records, err := range l.storage.Read(ctx, horizon, feeds.Query{Limit: 1, Tail: true}) {
		if err != nil {
			return api.Result{}, err
		}
		ending.Last = records.End().Cursor(id)
	}
	_, err = l.commit(ctx, command.Entry{Seal: &ending})
	feed, _ := l.term.Catalog().Feeds.Get(id)
	return feed.SealResult(), err
}

// recordAttempt commits an audit event, which no mirror needs to hear of.
func (l leader) recordAttempt(ctx context.Context, attempt catalog.Attempt) (rpc.Nothing, error) {
	if err := l.requireDiskSpaceToAudit(attempt); err != nil {
		return rpc.Nothing{}, err
	}
	dated := command.Attempt{Attempt: attempt, Now: time.Now().UnixNano()}
	_, err := l.tracedPropose(ctx, command.Entry{Attempt: &dated})
	return rpc.Nothing{}, err
}

func (l leader) audit(_ context.Context, request controlrpc.AuditRequest) ([]api.AuditEvent, error) {
	state, err := l.term.Read()
	return state.Audit.Before(request.Before, int(min(request.Limit, pageRows))), err
}
