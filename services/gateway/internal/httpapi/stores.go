package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/google/uuid"
	fastjson "github.com/segmentio/encoding/json"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admit"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/query"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

// maxRowsBodyBytes holds the largest mutation in base64.
const maxRowsBodyBytes = 32 << 20

const exampleStore = "shop.stock"

var (
	storeReaders = needing("read on the StateStore")
	storeWriters = needing("write on the StateStore")
	exampleRead  = api.StoreRead{Store: exampleStore}
	exampleKey   = api.RowKey{Key: []byte("kayak")}
)

var storeRoutes = []route{
	post(api.RouteStoreMutate, storeWriters, onStore(api.Write, query.Service.Mutate), openapi.Operation{
		Summary: "Put or delete one row, or many at once", Response: api.Mutated{},
		Body: api.Mutate{Store: exampleStore, MutationID: exampleID, Op: &api.RowOp{Kind: api.PutRow, RowKey: exampleKey, Payload: []byte(`{"left":3}`)}},
	}),
	post(api.RouteStoreClear, storeWriters, onStore(api.Write, query.Service.Clear), openapi.Operation{
		Summary: "Remove every row", Body: api.Mutate{Store: exampleStore, MutationID: exampleID}, Response: api.Mutated{},
	}),
	post(api.RouteStoreLookup, storeReaders, onStore(api.Read, query.Service.Lookup), openapi.Operation{
		Summary: "Read a row", Body: api.Lookup{StoreRead: exampleRead, RowKey: exampleKey}, Response: api.LookedUp{},
	}),
	post(api.RouteStoreLookupMany, storeReaders, onStore(api.Read, query.Service.LookupMany), openapi.Operation{
		Summary: "Read many rows at one moment", Body: api.LookupMany{StoreRead: exampleRead, Keys: []api.RowKey{exampleKey}}, Response: api.LookedUpMany{},
	}),
	post(api.RouteStoreGetBy, storeReaders, onStore(api.Read, query.Service.GetBy), openapi.Operation{
		Summary: "Read a page of the rows under a named key", Response: api.GotBy{},
		Body: api.GetBy{StoreRead: exampleRead, NamedKey: "city", Values: []api.Value{api.TextValue("oslo")}},
	}),
	post(api.RouteStoreIterate, storeReaders, onStore(api.Read, query.Service.Iterate), openapi.Operation{
		Summary: "Read a page of rows in key order", Body: api.Iterate{StoreRead: exampleRead}, Response: api.Iterated{},
	}),
	post(api.RouteStoreChanges, storeReaders, (*API).storeChanges, openapi.Operation{
		Summary: "Read a page of the changelog, or wait for one", Body: api.ReadChanges{Store: exampleStore}, Response: api.ChangePage{},
	}),
	post(api.RouteStoreSync, storeWriters, onStore(api.Write, query.Service.Sync), openapi.Operation{
		Summary: "Wait for a store to reach its Feed's end", Body: api.SyncStore{Store: exampleStore}, Response: api.Synced{},
	}),
	post(api.RouteStoreRebuild, storeWriters, (*API).rebuildStore, openapi.Operation{
		Summary: "Build a store afresh from its Feed", Body: api.SyncStore{Store: exampleStore}, Response: api.Synced{},
	}),
	post(api.RouteIndexQuery, needing("read on the Index"), (*API).queryIndex, openapi.Operation{
		Summary: "Read a page of an Index", Response: api.IndexRows{},
		Body: api.QueryIndex{Index: exampleFeed + ".bycity", Mode: api.ModeExact, Match: api.Match{Values: []api.Value{api.TextValue("oslo")}}},
	}),
	get(api.RouteIndexDemand, admins, (*API).indexDemand, openapi.Operation{
		Summary: "Count the queries of each Index", Response: api.IndexDemand{},
	}),
}

// storeRequest is any request that names a StateStore.
type storeRequest interface{ StoreName() string }

// onStore makes the handler of a route that needs an action on the store that it names.
func onStore[Request storeRequest, Response any](action api.Action, serve func(query.Service, context.Context, catalog.Rowset, Request) (Response, error)) func(*API, *call) error {
	return func(a *API, c *call) error {
		request, store, err := storeCall[Request](a, c, action)
		if err != nil {
			return err
		}
		response, err := serve(a.Query, c.Context(), store, request)
		if action == api.Write {
			return reply(c, response, err)
		}
		return replyRows(c, response, err)
	}
}

// storeCall says that a store is missing before it looks at the caller's rights, as the protocol does.
func storeCall[Request storeRequest](a *API, c *call, action api.Action) (request Request, store catalog.Rowset, err error) {
	body, err := c.body(maxRowsBodyBytes)
	if err == nil {
		err = badJSON(json.Unmarshal(trimBOM(body), &request))
	}
	var f fields
	if f.name("store", request.StoreName()); err == nil {
		err = f.err
	}
	if err == nil {
		store, err = a.Query.Store(c.Context(), request.StoreName())
	}
	if err != nil {
		return request, store, err
	}
	if lookup, ok := storeRequest(request).(api.Lookup); ok {
		return request, store, c.permit(query.MayLookUp(store, lookup.RowKey))
	}
	return request, store, c.permitName(action, store.Name)
}

// replyRows is reply for an answer that may be large enough to count against the budget.
func replyRows[Body any](c *call, body Body, err error) error {
	if err != nil {
		return err
	}
	encoded, err := fastjson.Marshal(body)
	if err == nil && len(encoded) > requestBytes {
		defer c.boundWrites()()
		err = c.lease.Take(2 * len(encoded))
	}
	if err == nil {
		c.send(http.StatusOK, encoded)
	}
	return err
}

func (a *API) storeChanges(c *call) error {
	request, store, err := storeCall[api.ReadChanges](a, c, api.Read)
	if err == nil {
		err = c.hold(func(access catalog.Access) error {
			current, _ := access.Rowset(store.ID)
			return access.OnName(api.Read, current.Name)
		})
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(c.Context())
	defer cancel()
	defer context.AfterFunc(a.Consume.Stopping, cancel)()
	page, err := a.Query.Changes(ctx, store, request)
	if err != nil && a.Consume.Stopping.Err() != nil {
		err = admit.ErrStopping
	}
	return replyRows(c, page, cmp.Or(c.revoked(), err))
}

func (a *API) rebuildStore(c *call) error {
	request, before, err := storeCall[api.SyncStore](a, c, api.Write)
	if err != nil {
		return err
	}
	command := api.RebuildStateStore{Name: before.Name, Token: request.Token, Force: request.Force}
	if _, err := a.Admin.Run(c.Context(), c.caller, uuid.Nil, []api.Command{command}); err != nil {
		return err
	}
	state, err := a.Query.Catalog.Fresh(c.Context())
	if err != nil {
		return api.AfterChange(err)
	}
	store, _ := state.Rowset(before.ID)
	synced, err := a.Query.Await(c.Context(), store, store.Serving(true).Number > before.Serving(true).Number)
	return reply(c, synced, api.AfterChange(err))
}

func (a *API) queryIndex(c *call) error {
	request, err := decode[api.QueryIndex](c)
	if err != nil {
		return err
	}
	var f fields
	if f.name("index", request.Index); f.err != nil {
		return f.err
	}
	if err := c.permitName(api.Read, request.Index); err != nil {
		return err
	}
	rows, err := a.Query.Index(c.Context(), request)
	return replyRows(c, rows, err)
}

func (a *API) indexDemand(c *call) error {
	demand, err := a.Query.IndexDemand(c.Context(), a.Observe)
	return reply(c, demand, err)
}
