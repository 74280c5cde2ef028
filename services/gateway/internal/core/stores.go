package core

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admin"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admit"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/query"
)

// findStore finds a StateStore for a Principal that meets the rule, which is asked first so that a refusal is the
// same whether or not the store is there. Only that the schema registry is absent may any key learn, as SDKs must.
func (r *Request) findStore(ctx context.Context, name string, rule catalog.Rule) (catalog.Rowset, error) {
	if name == "" {
		return catalog.Rowset{}, MissingField("store")
	}
	toSearch := rule
	if name == api.SchemaRegistry {
		toSearch = func(catalog.Access) error { return nil }
	}
	if err := r.permit(ctx, toSearch); err != nil {
		return catalog.Rowset{}, err
	}
	store, err := r.core.query.Store(ctx, name)
	if err != nil {
		return catalog.Rowset{}, err
	}
	return store, r.permit(ctx, rule) // the search may have brought a newer catalog
}

// permitStore finds a StateStore on which the Principal has the action.
func (r *Request) permitStore(ctx context.Context, action api.Action, name string) (catalog.Rowset, error) {
	return r.findStore(ctx, name, func(a catalog.Access) error { return a.On(action, api.KindStateStore, name) })
}

// readRows runs a read, which may wait, for as long as the Principal has read on the StateStore or Index.
func readRows[In, Out any](
	ctx context.Context, r *Request, rowset catalog.Rowset,
	read func(context.Context, catalog.Rowset, In) (Out, error), request In,
) (answer Out, err error) {
	h, err := r.hold(ctx, func(a catalog.Access) error { return a.OnRowset(api.Read, rowset) })
	if err != nil {
		return answer, err
	}
	defer h.release()
	answer, err = read(h.ctx, rowset, request)
	return unlessRevoked(h, answer, err)
}

// MutateRows changes rows, all or none. It needs write on the StateStore. An add needs read too, since its sum and its
// refusals tell what the row held.
func (r *Request) MutateRows(ctx context.Context, request api.Mutate) (api.Mutated, error) {
	store, err := r.permitStore(ctx, api.Write, request.Store)
	if err == nil && adds(request) {
		err = r.permit(ctx, func(a catalog.Access) error { return a.OnRowset(api.Read, store) })
	}
	if err != nil {
		return api.Mutated{}, err
	}
	if err := r.useInput(rowBytes(request)); err != nil {
		return api.Mutated{}, err
	}
	// On their way to an index node the rows are encoded twice more.
	if err := r.lease.Take(ctx, 2*rowBytes(request)); err != nil {
		return api.Mutated{}, err
	}
	return r.core.query.Mutate(r.inTurn(ctx), store, request)
}

func adds(request api.Mutate) bool {
	isAdd := func(op api.RowOp) bool { return op.Kind == api.AddToRow }
	return request.Op != nil && isAdd(*request.Op) || slices.ContainsFunc(request.Ops, isAdd)
}

func rowBytes(request api.Mutate) (bytes int) {
	if request.Op != nil {
		bytes = len(request.Op.Key) + len(request.Op.Payload)
	}
	for _, op := range request.Ops {
		bytes += len(op.Key) + len(op.Payload)
	}
	return bytes
}

// ClearStore removes every row. It needs write on the StateStore.
func (r *Request) ClearStore(ctx context.Context, request api.Mutate) (api.Mutated, error) {
	asked := api.Mutate{Store: request.Store, MutationID: request.MutationID} // no row belongs in an audit event
	attempt := catalog.NewAttempt(api.ActionClearStore, request.Store, asked, r.caller(), request.MutationID)
	store, err := r.permitStore(ctx, api.Write, request.Store)
	if err != nil {
		return api.Mutated{}, r.core.admin.AuditRefusal(ctx, attempt, err)
	}
	return admin.Audited(ctx, r.core.admin, attempt, func() (api.Mutated, error) {
		return r.core.query.Clear(r.inTurn(ctx), store, request)
	})
}

// LookupRow reads one row. It needs read on the StateStore, except for the schemas of
// what the Principal may use.
func (r *Request) LookupRow(ctx context.Context, request api.Lookup) (api.LookedUp, error) {
	store, err := r.findStore(ctx, request.Store, query.MayLookUp(request.Store, request.RowKey))
	if err != nil {
		return api.LookedUp{}, err
	}
	if store.Name == api.SchemaRegistry { // the rule may have let it through without read
		return r.core.query.Lookup(r.inTurn(ctx), store, request)
	}
	return readRows(ctx, r, store, r.core.query.Lookup, request)
}

// LookupRows reads many rows as they were at one moment. It needs read on the StateStore.
func (r *Request) LookupRows(ctx context.Context, request api.LookupMany) (api.LookedUpMany, error) {
	store, err := r.permitStore(ctx, api.Read, request.Store)
	if err != nil {
		return api.LookedUpMany{}, err
	}
	return readRows(ctx, r, store, r.core.query.LookupMany, request)
}

// GetRowsBy reads a page of the rows under a named key. It needs read on the StateStore.
func (r *Request) GetRowsBy(ctx context.Context, request api.GetBy) (api.GotBy, error) {
	store, err := r.permitStore(ctx, api.Read, request.Store)
	if err != nil {
		return api.GotBy{}, err
	}
	return readRows(ctx, r, store, r.core.query.GetBy, request)
}

// IterateRows reads a page of rows in key order. It needs read on the StateStore.
func (r *Request) IterateRows(ctx context.Context, request api.Iterate) (api.Iterated, error) {
	store, err := r.permitStore(ctx, api.Read, request.Store)
	if err != nil {
		return api.Iterated{}, err
	}
	return readRows(ctx, r, store, r.core.query.Iterate, request)
}

// ReadChanges reads a page of a changelog, or waits for one. It needs read on the StateStore.
func (r *Request) ReadChanges(ctx context.Context, request api.ReadChanges) (api.ChangePage, error) {
	store, err := r.permitStore(ctx, api.Read, request.Store)
	if err != nil {
		return api.ChangePage{}, err
	}
	h, err := r.hold(ctx, func(a catalog.Access) error { return a.OnRowset(api.Read, store) })
	if err != nil {
		return api.ChangePage{}, err
	}
	defer h.release()

	stopping := r.core.cfg.Stopping
	ctx, cancel := context.WithCancel(h.ctx)
	defer cancel()
	unwatch := context.AfterFunc(stopping, cancel)
	defer unwatch()
	page, err := r.core.query.Changes(ctx, store, request)
	if err != nil && stopping.Err() != nil {
		err = admit.ErrStopping
	}
	return unlessRevoked(h, page, err)
}

// SyncStore waits a little for a store to reach its Feed's end. It needs write on the StateStore.
func (r *Request) SyncStore(ctx context.Context, request api.SyncStore) (api.Synced, error) {
	store, err := r.permitStore(ctx, api.Write, request.Store)
	if err != nil {
		return api.Synced{}, err
	}
	return r.core.query.Await(r.inTurn(ctx), store, false)
}

// RebuildStore builds a store afresh from its Feed, and then waits as SyncStore does. It
// needs write on the StateStore, and the right to REBUILD it.
func (r *Request) RebuildStore(ctx context.Context, request api.SyncStore) (api.Synced, error) {
	before, err := r.permitStore(ctx, api.Write, request.Store)
	if err != nil {
		return api.Synced{}, err
	}
	command := api.RebuildStateStore{Name: before.Name, Token: request.Token, Force: request.Force}
	if _, err := r.run(ctx, uuid.Nil, []api.Command{command}); err != nil {
		return api.Synced{}, err
	}
	state, err := r.core.catalog.Fresh(ctx)
	if err != nil {
		return api.Synced{}, retry.AfterChange(err)
	}
	after, _ := state.Rowset(before.ID)
	begun := after.Serving(true).Number > before.Serving(true).Number
	synced, err := r.core.query.Await(r.inTurn(ctx), after, begun)
	return synced, retry.AfterChange(err)
}

// QueryIndex reads a page of an Index. It needs read on the Index.
func (r *Request) QueryIndex(ctx context.Context, request api.QueryIndex) (api.IndexRows, error) {
	if request.Index == "" {
		return api.IndexRows{}, MissingField("index")
	}
	reads := func(a catalog.Access) error { return a.On(api.Read, api.KindIndex, request.Index) }
	if err := r.permit(ctx, reads); err != nil {
		return api.IndexRows{}, err
	}
	index, err := catalogcache.Resolve(ctx, r.core.catalog, func(state catalog.State) (catalog.Rowset, error) {
		return state.Index(request.Index)
	})
	if err != nil {
		return api.IndexRows{}, err
	}
	return readRows(ctx, r, index, r.core.query.Index, request)
}
