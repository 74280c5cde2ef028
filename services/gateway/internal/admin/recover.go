package admin

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// recoverStore is RECOVER FEED for a journal, once the copies that were computed from it are equal.
func (s Service) recoverStore(ctx context.Context, state catalog.State, statement rpc.Statement, c api.RecoverStateStore) (api.Result, error) {
	store, err := state.NamedRowset(api.KindStateStore, c.Name)
	if err != nil {
		return api.Result{}, err
	}
	if !store.Manual {
		return api.Result{}, api.Disallow("StateStore %s has no journal", c.Name).WithRemedy("recover its Feed, and then rebuild it")
	}
	return s.Observe.RecoverRanges(ctx, state, store.Feed, "StateStore", c.Name, c.Confirm, func() error {
		if err := s.Query.Router.Level(ctx, store); err != nil {
			return err
		}
		statement.Command = api.Tagged{Command: api.RecoverFeed{Feed: c.Name, Confirm: true}}
		_, err := rpc.AskControl(ctx, s.Bus, rpc.Execute, statement)
		return err
	})
}
