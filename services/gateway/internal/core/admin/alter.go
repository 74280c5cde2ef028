package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// alterTimeout bounds one request's wait for a store's rows to follow an ALTER, and alterPause its asking.
	alterTimeout = 20 * time.Second
	alterPause   = 50 * time.Millisecond
)

// awaitAltered answers an ALTER STATESTORE that control has taken, once its outcome is known.
func (s Service) awaitAltered(
	ctx context.Context, statement controlrpc.Statement, executed controlrpc.Executed,
) (controlrpc.Executed, error) {
	var begun api.StateStore
	if err := json.Unmarshal(executed.Result.Data, &begun); err != nil {
		return executed, fmt.Errorf("reading which alteration has begun: %w", err)
	}
	store, err := s.awaitSettled(ctx, begun)
	if err != nil {
		return executed, retry.AfterChange(err)
	}
	executed.Result, err = s.readRows(statement, func() (api.Result, error) {
		if store.Alteration.WasRefused(begun.Alteration.Number) {
			return api.Result{}, s.alterRefusal(ctx, store)
		}
		return catalog.NewResult(executed.Result.Statement, store.StoreView(), "altered StateStore %s", store.Name), nil
	})
	return executed, err
}

func (s Service) awaitSettled(ctx context.Context, begun api.StateStore) (catalog.Rowset, error) {
	for deadline := time.Now().Add(alterTimeout); process.Sleep(ctx, alterPause); {
		state := s.Catalog.State()
		store, known := state.Rowset(begun.ID)
		switch {
		case state.IsDropped(begun.ID):
			return store, catalog.MissingStore(begun.Name)
		case known && store.Alteration.Settled() >= begun.Alteration.Number:
			return store, nil
		case time.Now().After(deadline):
			return store, api.Errorf(api.Unavailable, "the rows of StateStore %s are still being altered after %v",
				begun.Name, alterTimeout).WithOutcome(api.Unknown).
				WithRemedy("that goes on by itself: send the same request with the same request id to wait longer, " +
					"or watch DESCRIBE STATESTORE")
		}
	}
	return catalog.Rowset{}, ctx.Err()
}

// alterRefusal asks the copies which row stood in the way, since no row's content passes through control.
func (s Service) alterRefusal(ctx context.Context, store catalog.Rowset) error {
	var why string
	for _, status := range s.Query.Router.Copies(ctx, store) {
		why = cmp.Or(why, status.Refusal)
	}
	return api.Errorf(api.StoreConflict, "StateStore %s is left as it was: %s", store.Name,
		cmp.Or(why, "a row does not fit")).WithRemedy("change or delete that row, and alter the store again")
}
