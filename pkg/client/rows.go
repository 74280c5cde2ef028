package client

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

var (
	mutateRoute     = route[api.Mutate, api.Mutated]{method: http.MethodPost, path: api.RouteStoreMutate, writes: true}
	clearRoute      = route[api.Mutate, api.Mutated]{method: http.MethodPost, path: api.RouteStoreClear, writes: true}
	lookupRoute     = route[api.Lookup, api.LookedUp]{method: http.MethodPost, path: api.RouteStoreLookup}
	lookupManyRoute = route[api.LookupMany, api.LookedUpMany]{method: http.MethodPost, path: api.RouteStoreLookupMany}
	getByRoute      = route[api.GetBy, api.GotBy]{method: http.MethodPost, path: api.RouteStoreGetBy}
	iterateRoute    = route[api.Iterate, api.Iterated]{
		method: http.MethodPost, path: api.RouteStoreIterate, patient: true,
	}
	changesRoute = route[api.ReadChanges, api.ChangePage]{
		method: http.MethodPost, path: api.RouteStoreChanges,
		waitMillis: func(r api.ReadChanges) int64 { return r.WaitMillis }, patient: true,
	}
	syncRoute    = route[api.SyncStore, api.Synced]{method: http.MethodPost, path: api.RouteStoreSync}
	rebuildRoute = route[api.SyncStore, api.Synced]{
		method: http.MethodPost, path: api.RouteStoreRebuild, writes: true,
	}
	queryIndexRoute  = route[api.QueryIndex, api.IndexRows]{method: http.MethodPost, path: api.RouteIndexQuery}
	indexDemandRoute = route[none, api.IndexDemand]{method: http.MethodGet, path: api.RouteIndexDemand}
)

// Mutate changes rows of a manual StateStore, all or none, and returns once
// that is synced on two of three replicas. A zero MutationID is made up; set it to be
// able to settle an api.Unknown outcome by calling again.
func (c *Client) Mutate(ctx context.Context, request api.Mutate) (api.Mutated, error) {
	return mutateRoute.call(ctx, c, sendable(request))
}

// sendable gives a mutation an id if it has none, and each row a payload.
func sendable(request api.Mutate) api.Mutate {
	request.MutationID = cmp.Or(request.MutationID, uuid.New())
	if request.Op != nil {
		request.Op = new(withPayload(*request.Op))
	}
	request.Ops = slices.Clone(request.Ops)
	for i, op := range request.Ops {
		request.Ops[i] = withPayload(op)
	}
	return request
}

// withPayload keeps an empty one from being sent as null.
func withPayload(op api.RowOp) api.RowOp {
	if op.Payload == nil {
		op.Payload = []byte{}
	}
	return op
}

// ClearStore removes every row of a manual StateStore.
func (c *Client) ClearStore(ctx context.Context, store string) (api.Mutated, error) {
	return clearRoute.call(ctx, c, api.Mutate{Store: store, MutationID: uuid.New()})
}

// Lookup reads one row.
func (c *Client) Lookup(ctx context.Context, request api.Lookup) (api.LookedUp, error) {
	answer, err := lookupRoute.call(ctx, c, request)
	c.warn(request.Store, answer.Warnings)
	return answer, err
}

// LookupMany reads rows as they were at one moment.
func (c *Client) LookupMany(ctx context.Context, request api.LookupMany) (api.LookedUpMany, error) {
	answer, err := lookupManyRoute.call(ctx, c, request)
	c.warn(request.Store, answer.Warnings)
	return answer, err
}

// GetBy reads a page of the rows under a named key.
func (c *Client) GetBy(ctx context.Context, request api.GetBy) (api.GotBy, error) {
	answer, err := getByRoute.call(ctx, c, request)
	c.warn(request.Store, answer.Warnings)
	return answer, err
}

// Iterate reads a page of rows in key order.
func (c *Client) Iterate(ctx context.Context, request api.Iterate) (api.Iterated, error) {
	answer, err := iterateRoute.call(ctx, c, request)
	c.warn(request.Store, answer.Warnings)
	return answer, err
}

// ReadChanges reads a page of a StateStore's changelog.
func (c *Client) ReadChanges(ctx context.Context, request api.ReadChanges) (api.ChangePage, error) {
	answer, err := changesRoute.call(ctx, c, request)
	c.warn(request.Store, answer.Warnings)
	return answer, err
}

// SyncStore waits up to two seconds for a Feed-sourced store to reach its Feed's end.
func (c *Client) SyncStore(ctx context.Context, store string) (api.Synced, error) {
	answer, err := syncRoute.call(ctx, c, api.SyncStore{Store: store})
	c.warn(store, answer.Warnings)
	return answer, err
}

// RebuildStore starts to build a Feed-sourced store afresh, and then does as SyncStore.
// Unless forced, it fails with api.SourceLost if rows would be lost to retention.
func (c *Client) RebuildStore(ctx context.Context, store string, force bool) (api.Synced, error) {
	answer, err := rebuildRoute.call(ctx, c, api.SyncStore{Store: store, Token: uuid.New(), Force: force})
	c.warn(store, answer.Warnings)
	return answer, err
}

// RecoverStore is RecoverFeed for the journal of a manual store.
func (c *Client) RecoverStore(ctx context.Context, store string, confirm bool) (api.Recovery, error) {
	return RunOne[api.Recovery](ctx, c, api.RecoverStateStore{Name: store, Confirm: confirm})
}

// QueryIndex reads a page of an Index.
func (c *Client) QueryIndex(ctx context.Context, request api.QueryIndex) (api.IndexRows, error) {
	answer, err := queryIndexRoute.call(ctx, c, request)
	c.warn(request.Index, answer.Warnings)
	return answer, err
}

// IndexDemand counts the queries of each Index, over the whole Riverbed.
func (c *Client) IndexDemand(ctx context.Context) (api.IndexDemand, error) {
	return indexDemandRoute.call(ctx, c, none{})
}

// DefineStore is DEFINE STATESTORE. A store that names no source is manual.
func (c *Client) DefineStore(ctx context.Context, store api.DefineStateStore) (api.StateStore, error) {
	if store.Source.Kind == "" {
		store.Source.Kind = api.SourceManual
		if store.Source.Feed != "" {
			store.Source.Kind = api.SourceFeed
		}
	}
	return RunOne[api.StateStore](ctx, c, store)
}

// AlterStore is ALTER STATESTORE. It returns once the rows have followed, and fails with api.StoreConflict if one
// stands in the way.
func (c *Client) AlterStore(ctx context.Context, change api.AlterStateStore) (api.StateStore, error) {
	return RunOne[api.StateStore](ctx, c, change)
}

// DescribeStore is DESCRIBE STATESTORE.
func (c *Client) DescribeStore(ctx context.Context, name string) (api.StateStore, error) {
	return RunOne[api.StateStore](ctx, c, api.Describe{Kind: api.KindStateStore, Name: name})
}

// Stores lists the StateStores that the key may read.
func (c *Client) Stores(ctx context.Context) ([]api.StateStore, error) {
	return listAll[api.StateStore](ctx, c, api.ListStateStores)
}

// DefineIndex is CREATE INDEX. It returns while the Index is building.
func (c *Client) DefineIndex(ctx context.Context, index api.DefineIndex) (api.Index, error) {
	return RunOne[api.Index](ctx, c, index)
}

// DescribeIndex is DESCRIBE INDEX.
func (c *Client) DescribeIndex(ctx context.Context, name string) (api.Index, error) {
	return RunOne[api.Index](ctx, c, api.Describe{Kind: api.KindIndex, Name: name})
}

// Indexes lists those that the key may read.
func (c *Client) Indexes(ctx context.Context) ([]api.Index, error) {
	return listAll[api.Index](ctx, c, api.ListIndexes)
}

// RebuildIndex is REBUILD INDEX. It is refused as RebuildStore is.
func (c *Client) RebuildIndex(ctx context.Context, name string, force bool) (api.Index, error) {
	return RunOne[api.Index](ctx, c, api.RebuildIndex{Name: name, Force: force})
}

// Copies says how each copy of a StateStore or an Index stands.
func (c *Client) Copies(ctx context.Context, kind api.Kind, name string) ([]api.CopyStatus, error) {
	return RunOne[[]api.CopyStatus](ctx, c, api.InspectCopies{Kind: kind, Name: name})
}

// Collisions is INSPECT COLLISIONS, or INSPECT UNFIT.
func (c *Client) Collisions(ctx context.Context, request api.InspectCollisions) (api.Collisions, error) {
	return RunOne[api.Collisions](ctx, c, request)
}

// SetSchema is SET SCHEMA.
func (c *Client) SetSchema(ctx context.Context, scope api.Scope, schema api.Schema) error {
	return c.do(ctx, api.SetSchema{Scope: scope, Schema: schema})
}

// ClearSchema is DROP SCHEMA.
func (c *Client) ClearSchema(ctx context.Context, scope api.Scope) error {
	return c.do(ctx, api.ClearSchema{Scope: scope})
}

// Schemas lists those that are set on what the key may read.
func (c *Client) Schemas(ctx context.Context) ([]api.SchemaBinding, error) {
	return listAll[api.SchemaBinding](ctx, c, api.ListSchemas)
}
