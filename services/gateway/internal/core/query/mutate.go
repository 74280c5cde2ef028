package query

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Mutate puts, patches, adds to and deletes rows.
func (s Service) Mutate(ctx context.Context, store catalog.Rowset, request api.Mutate) (api.Mutated, error) {
	if err := checkMutation(store, request); err != nil {
		return api.Mutated{}, err
	}
	both := request.Op != nil && len(request.Ops) > 0
	neither := request.Op == nil && len(request.Ops) == 0
	if both || neither && request.Series == "" || len(request.Ops) > api.MaxRows {
		const cause = "the mutation has %d ops, and must have either those or an op"
		return api.Mutated{}, api.Errorf(api.InvalidRequest, cause, len(request.Ops)).
			WithRemedy("send one op, or from 1 to %d ops", api.MaxRows)
	}
	if request.Op != nil {
		request.Ops = []api.RowOp{*request.Op}
	}
	ops, err := store.Ops(request.Ops)
	if err != nil {
		return api.Mutated{}, err
	}
	return s.commit(ctx, store, request, ops)
}

// Clear removes all rows.
func (s Service) Clear(ctx context.Context, store catalog.Rowset, request api.Mutate) (api.Mutated, error) {
	if err := checkMutation(store, request); err != nil {
		return api.Mutated{}, err
	}
	return s.commit(ctx, store, request, []mutation.Op{{Kind: mutation.Clear}})
}

func checkMutation(store catalog.Rowset, request api.Mutate) error {
	switch {
	case !store.Manual:
		return api.Disallow("StateStore %s takes its rows from a Feed", store.Name).
			WithRemedy("append to the Feed; a record with the metadata %s=true deletes its key's row", api.Tombstone)
	case request.Series == "" && request.Step != 0:
		return api.Errorf(api.InvalidRequest, "the mutation has a step, but no series").
			WithRemedy("name the series, or leave the step out")
	case request.Series == "" && request.MutationID == uuid.Nil:
		return api.Errorf(api.InvalidRequest, "mutation_id is missing or all zeros").
			WithRemedy("give each mutation a new UUID, and keep it for retries")
	}
	return nil
}

func (s Service) commit(
	ctx context.Context, store catalog.Rowset, request api.Mutate, ops []mutation.Op,
) (api.Mutated, error) {
	m := mutation.Mutation{ID: request.MutationID, Step: request.Step, Ops: ops}
	if request.Series != "" {
		// Hashed, so that no caller can name the series of a Pipe, and make the store pass over its rows.
		m.Series = uuid.NewSHA1(store.ID, []byte(request.Series))
	}
	done, err := s.Router.Mutate(ctx, store, m)
	return api.Mutated{
		StoreID: store.ID, MutationID: m.ID,
		Sequence: done.Sequence, Deduplicated: done.Deduplicated, LaterStep: done.LaterStep, Values: done.Values,
	}, err
}

// Await waits a little for a Feed-sourced store's newest generation to reach the Feed's end. It
// counts the records applied meanwhile, or all of them if the caller has just begun the generation.
func (s Service) Await(ctx context.Context, store catalog.Rowset, begun bool) (api.Synced, error) {
	if store.Manual {
		return api.Synced{}, api.Disallow("StateStore %s has no Feed to follow", store.Name).
			WithRemedy("just read it: every read sees every acknowledged mutation")
	}
	if _, err := s.Catalog.State().FeedByID(store.Feed); err != nil {
		return api.Synced{}, api.Errorf(api.SourceLost, "the Feed of StateStore %s has been dropped", store.Name).
			WithRemedy("drop the store once its rows are not needed")
	}
	var before indexrpc.Rows
	call := indexrpc.RowCall{Newest: true, Lenient: true}
	if !begun {
		var err error
		before, err = s.Router.Read(ctx, store, indexrpc.RowQuery{Call: call})
		if err != nil {
			return api.Synced{}, err
		}
	}
	call.Strict = true
	call.Wait = api.MaxStrictMillis * time.Millisecond
	after, err := s.Router.Read(ctx, store, indexrpc.RowQuery{Call: call})
	now := after.Progress
	if err == nil && now.Problem != nil && now.Problem.Code == api.SourceLost {
		err = now.Problem.WithContext("StateStore %s", store.Name)
	}
	if err == nil && now.Generation < store.Building.Number {
		const cause = "the rebuild of StateStore %s was given up, since it would lose rows"
		err = api.Errorf(api.SourceLost, cause, store.Name).WithRemedy("leave it as it is, or force it")
	}
	applied := now.Taken - min(now.Taken, before.Progress.Taken)
	return api.Synced{
		StoreID: store.ID, Applied: applied, Frontier: now.Applied, Complete: !now.Behind, Warnings: now.Warnings,
	}, err
}
