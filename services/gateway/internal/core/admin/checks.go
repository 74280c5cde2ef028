package admin

import (
	"cmp"
	"context"
	"slices"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/schema"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/value/expr"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// checkMix refuses a request that both queries an Index and changes anything, as the protocol does.
func checkMix(commands []api.Command) error {
	queries := slices.ContainsFunc(commands, func(c api.Command) bool { return c.Tag() == api.GetIndex{}.Tag() })
	if queries && slices.ContainsFunc(commands, changes) {
		return api.Disallow("GET INDEX cannot share a request with a change").WithRemedy("send it by itself")
	}
	return nil
}

// changes reports whether a command may change anything, in the catalog or outside it. It lists
// those that do not, so that a new command is audited unless it is known to be a query.
func changes(command api.Command) bool {
	switch command.(type) {
	case api.Describe, api.Show, api.ExplainAccess, api.GetIndex, api.ScanStateStore, api.ScanFeed,
		api.InspectPlacement, api.InspectCopies, api.InspectCollisions, api.InspectDrain, api.InspectQuarantine:
		return false
	}
	return true
}

// changesOutsideLog reports whether a command makes a change that control would not otherwise audit.
func changesOutsideLog(command api.Command) bool {
	if c, ok := command.(api.RecoverStateStore); ok && !c.Confirm {
		return false
	}
	return changes(command) && !catalog.IsChange(command)
}

// checkChange refuses a change for a reason that the catalog cannot see. It says nothing
// to a caller without the right, whom control will refuse and audit.
func (s Service) checkChange(ctx context.Context, statement controlrpc.Statement) error {
	state := s.Catalog.State()
	command := statement.Command.Command
	if c, ok := command.(api.DefinePipe); ok && c.Validate() == nil {
		// This depends on no row, so it is judged even for a caller whose right has yet to reach the mirror.
		if err := checkOperation(c.Operation); err != nil || !passes(state, statement) {
			return err
		}
		return s.checkReplacesNoTotals(ctx, state, c)
	}
	access, refusal := check(state, statement)
	if refusal != nil {
		return nil //nolint:nilerr // control gives that refusal
	}
	if c, ok := command.(api.SetSchema); ok {
		return schema.CheckSchema(c.Schema)
	}
	if c, ok := command.(api.Drop); ok && c.Kind == api.KindFeed {
		return s.checkDrained(ctx, access, c.Name)
	}
	if err := s.checkRoomToBuild(state, command); err != nil {
		return err
	}
	return s.Query.CheckRebuild(ctx, state, command)
}

// checkOperation refuses a zone or an expression that no worker could use.
func checkOperation(op api.Operation) error {
	if _, err := scalar.Zone(cmp.Or(op.Zone, "UTC")); err != nil {
		return api.Disallow("%s", err).WithRemedy("correct ZONE")
	}
	_, err := expr.Compile(op)
	return err
}

// checkDrained refuses to drop a Feed while a Domain that it has left has yet to deliver its share.
// The Subscription would pass over those records without a word.
func (s Service) checkDrained(ctx context.Context, access catalog.Access, name string) error {
	state := access.State
	feed, there := state.Feeds.Named(name)
	if !there {
		return nil
	}
	if slices.ContainsFunc(state.PendingCutoffs(), func(cut catalog.Cutoff) bool { return cut.Feed == feed.ID }) {
		return api.Errorf(api.Unavailable, "the rename of Feed %s has yet to reach storage", name).
			WithRemedy("send the same request again")
	}
	for _, sub := range state.Draining(feed.ID) {
		waiting, err := s.Consume.Undelivered(ctx, state, sub, feed.ID)
		if err != nil {
			return err
		}
		if waiting > 0 && access.OnSubscription(sub.Name) != nil {
			return api.Disallow("Feed %s is still in use", name).WithRemedy("ask an administrator, who can see by what")
		}
		if waiting > 0 {
			return api.Disallow("Subscription %s has yet to deliver %d records of Feed %s", sub.Name, waiting, name).
				WithRemedy("let it finish, or give them up with SEEK SUBSCRIPTION %s TO NOW ON FEED %s; "+
					"REDELIVER or DISCARD any that are in its quarantine", sub.Name, name)
		}
	}
	return nil
}
