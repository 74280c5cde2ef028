package reconcile

import (
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
)

func (l leader) execute(ctx context.Context, s controlrpc.Statement) (controlrpc.Executed, error) {
	if err := l.requireDiskSpace(s); err != nil {
		return controlrpc.Executed{}, err
	}
	statement := command.Statement{
		Key: command.Key{RequestID: s.RequestID, Position: s.Position}, Body: s.Body, Denied: s.Denied, Proposal: l.newProposal(s.Command),
	}
	statement.Proposal.Caller = s.Caller
	statement.Proposal.Issuer = issuerFor(l.term.Catalog(), l.term.Number())
	if s.Denied == nil {
		extent, err := feeds.ExtentFor(ctx, l.router, l.term.Catalog(), s.Command.Command)
		if err != nil {
			return controlrpc.Executed{}, err
		}
		statement.Proposal.Extent = extent
	}
	outcome, err := l.commit(ctx, command.Entry{Statement: &statement})
	switch {
	case err != nil:
		return controlrpc.Executed{}, err
	case outcome.Refusal == nil:
	case outcome.Refusal.Code == api.Unauthorized:
		return controlrpc.Executed{}, outcome.Refusal // the same words as the gateway's, so that the two cannot be told apart
	default:
		return controlrpc.Executed{}, outcome.Refusal.WithContext("Control Plane rejected command")
	}
	executed := controlrpc.Executed{Revision: outcome.Revision, Result: outcome.Effect.Result}
	// A retry comes through here again, so an unfinished fence is never skipped.
	switch fence := outcome.Effect.Fence; {
	case outcome.Effect.Moved != uuid.Nil:
		err = l.commitCutoffs(ctx, outcome.Effect.Moved)
	case fence == nil:
	case fence.Seal:
		executed.Result, err = l.seal(ctx, fence.Feed)
	default:
		err = l.router.Fence(ctx, *fence)
	}
	if err != nil {
		return controlrpc.Executed{}, api.Errorf(api.ControlUnavailable, "the change is in the catalog, but storage has not confirmed it: %s", api.AsError(err).Cause).
			WithRemedy("bring back the storage nodes, then send the same request again")
	}
	return executed, nil
}

// seal has every range end the Feed, and records where it ended.
func (l leader) seal(ctx context.Context, id uuid.UUID) (api.Result, error) {
	if feed, _ := l.term.Catalog().Feeds.Get(id); feed.Phase == catalog.Sealed || feed.Dropped {
		return feed.SealResult(), nil
	}
	if err := l.router.Fence(ctx, catalog.Fence{Feed: id, Seal: true}); err != nil {
		return api.Result{}, err
	}
	horizon, err := l.router.Horizon(ctx, id)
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
	for records, err := range l.router.Read(ctx, horizon, feeds.Query{Limit: 1, Tail: true}) {
		if err != nil {
			return api.Result{}, err
		}
		ending.Last = records.End().Cursor(id)
	}
	_, err = l.commit(ctx, command.Entry{Seal: &ending})
	feed, _ := l.term.Catalog().Feeds.Get(id)
	return feed.SealResult(), err
}

func (l leader) audit(_ context.Context, request controlrpc.AuditRequest) ([]api.AuditEvent, error) {
	state, err := l.term.Read()
	return state.Audit.Before(request.Before, int(min(request.Limit, pageRows))), err
}
