package httpapi

import (
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

const exampleStore = "shop.stock"

var (
	storeReaders = needing("read on the StateStore")
	storeWriters = needing("write on the StateStore")
	exampleRead  = api.StoreRead{Store: exampleStore}
	exampleKey   = api.RowKey{Key: []byte("kayak")}
	examplePut   = api.RowOp{Kind: api.PutRow, RowKey: exampleKey, Payload: []byte(`{"left":3}`)}
	exampleCity  = []api.Value{api.TextValue("oslo")}
)

var mutateRows = onStore((*core.Request).MutateRows)

var storeRoutes = []route{
	post(api.RouteStoreMutate, storeWriters, withinQuota(mutateRows), openapi.Operation{
		Summary: "Change one row, or many at once", Response: api.Mutated{},
		Body: api.Mutate{Store: exampleStore, MutationID: exampleID, Op: &examplePut},
	}),
	post(api.RouteStoreClear, storeWriters, onStore((*core.Request).ClearStore), openapi.Operation{
		Summary: "Remove every row", Response: api.Mutated{},
		Body: api.Mutate{Store: exampleStore, MutationID: exampleID},
	}),
	post(api.RouteStoreLookup, storeReaders, onStore((*core.Request).LookupRow), openapi.Operation{
		Summary: "Read a row", Body: api.Lookup{StoreRead: exampleRead, RowKey: exampleKey}, Response: api.LookedUp{},
	}),
	post(api.RouteStoreLookupMany, storeReaders, onStore((*core.Request).LookupRows), openapi.Operation{
		Summary: "Read many rows at one moment", Response: api.LookedUpMany{},
		Body: api.LookupMany{StoreRead: exampleRead, Keys: []api.RowKey{exampleKey}},
	}),
	post(api.RouteStoreGetBy, storeReaders, onStore((*core.Request).GetRowsBy), openapi.Operation{
		Summary: "Read a page of the rows under a named key", Response: api.GotBy{},
		Body: api.GetBy{StoreRead: exampleRead, NamedKey: "city", Values: exampleCity},
	}),
	post(api.RouteStoreIterate, storeReaders, onStore((*core.Request).IterateRows), openapi.Operation{
		Summary: "Read a page of rows in key order", Response: api.Iterated{},
		Body: api.Iterate{StoreRead: exampleRead},
	}),
	post(api.RouteStoreChanges, storeReaders, onStore((*core.Request).ReadChanges), openapi.Operation{
		Summary: "Read a page of the changelog, or wait for one", Response: api.ChangePage{},
		Body: api.ReadChanges{Store: exampleStore},
	}),
	post(api.RouteStoreSync, storeWriters, onStore((*core.Request).SyncStore), openapi.Operation{
		Summary: "Wait for a store to reach its Feed's end", Response: api.Synced{},
		Body: api.SyncStore{Store: exampleStore},
	}),
	post(api.RouteStoreRebuild, storeWriters, onStore((*core.Request).RebuildStore), openapi.Operation{
		Summary: "Build a store afresh from its Feed", Body: api.SyncStore{Store: exampleStore}, Response: api.Synced{},
	}),
	post(api.RouteIndexQuery, needing("read on the Index"), queryIndex, openapi.Operation{
		Summary: "Read a page of an Index", Response: api.IndexRows{},
		Body: api.QueryIndex{
			Index: exampleFeed + ".bycity", Mode: api.ModeExact, Match: api.Match{Values: exampleCity},
		},
	}),
}

// onStore is the handler of an operation on a StateStore, whose request may be large.
func onStore[In, Out any](op operation[In, Out]) handler {
	return func(c *call) error {
		request, err := decodeUpTo[In](c, maxRowsBodyBytes)
		if err != nil {
			return err
		}
		answer, err := op(c.core, c.Context(), request)
		return reply(c, answer, err)
	}
}

func queryIndex(c *call) error {
	request, err := decode[api.QueryIndex](c)
	if err != nil {
		return err
	}
	rows, err := c.core.QueryIndex(c.Context(), request)
	return reply(c, rows, err)
}
