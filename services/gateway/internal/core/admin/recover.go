package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// recoverStore is RECOVER FEED for a journal, once the copies that were computed from it are equal.
func (s Service) recoverStore(
	ctx context.Context, state catalog.State, statement controlrpc.Statement, c api.RecoverStateStore,
) (api.Result, error) {
	store, err := state.NamedRowset(api.KindStateStore, c.Name)
	if err != nil {
		return api.Result{}, err
	}
	if !store.Manual {
		return api.Result{}, api.Disallow("StateStore %s has no journal", c.Name).
			WithRemedy("recover its Feed, and then rebuild it")
	}
	return s.Observe.RecoverRanges(ctx, state, store.Feed, "StateStore", c.Name, c.Confirm, func() error {
		if err := s.Query.Router.Level(ctx, store); err != nil {
			return err
		}
		statement.Command = api.Tagged{Command: api.RecoverFeed{Feed: c.Name, Confirm: true}}
		_, err := s.Peers.Execute(ctx, statement)
		return err
	})
}

// recoverRiverbed first makes equal the copies of every store whose journal it is about to
// recover. A store for which that fails is named, and does not keep the Feeds from being recovered.
func (s Service) recoverRiverbed(
	ctx context.Context, state catalog.State, c api.RecoverRiverbed, fenceLost func() error,
) (api.Result, error) {
	var uneven []string
	result, err := s.Observe.RecoverRiverbed(ctx, state, c, func() error {
		var leveling sync.WaitGroup
		var mu sync.Mutex
		for store := range state.StateStores.All() {
			leveling.Go(func() {
				if store.Manual && s.isLost(ctx, state, store) && s.Query.Router.Level(ctx, store) != nil {
					mu.Lock()
					defer mu.Unlock()
					uneven = append(uneven, store.Name)
				}
			})
		}
		leveling.Wait()
		return fenceLost()
	})
	if uneven != nil {
		slices.Sort(uneven)
		const note = " The copies of %.1000s could not be made equal; compare them with INSPECT STATESTORE."
		result.Message += fmt.Sprintf(note, strings.Join(uneven, ", "))
	}
	return result, err
}

// isLost reports whether a range of the store's journal is down to one surviving copy.
func (s Service) isLost(ctx context.Context, state catalog.State, store catalog.Rowset) bool {
	return slices.ContainsFunc(state.RangesOf(store.Feed), func(journal catalog.Range) bool {
		reports := s.Observe.Router.Reports(ctx, journal)
		return slices.ContainsFunc(reports, func(r feeds.Report) bool { return r.Survivor })
	})
}
