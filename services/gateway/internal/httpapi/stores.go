package httpapi

import (
	"net/http"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

// An answer of more than largeAnswerBytes counts against the gateway's memory.
const largeAnswerBytes = 32 << 10

const exampleStore = "shop.stock"

var (
	storeReaders = needing("read on the StateStore")
	storeWriters = needing("write on the StateStore")
	exampleRead  = api.StoreRead{Store: exampleStore}
	exampleKey   = api.RowKey{Key: []byte("kayak")}
	examplePut   = api.RowOp{Kind: api.PutRow, RowKey: exampleKey, Payload: []byte(`{"left":3}`)}
	exampleCity  = []api.Value{api.TextValue("oslo")}
)

var mutateRows = onStore((*core.Request).MutateRows, reply)

var storeRoutes = []route{
	post(api.RouteStoreMutate, storeWriters, withinQuota(mutateRows), openapi.Operation{
		Summary: "Put or delete one row, or many at once", Response: api.Mutated{},
		Body: api.Mutate{Store: exampleStore, MutationID: exampleID, Op: &examplePut},
	}),
	post(api.RouteStoreClear, storeWriters, onStore((*core.Request).ClearStore, reply), openapi.Operation{
		Summary: "Remove every row", Response: api.Mutated{},
		Body: api.Mutate{Store: exampleStore, MutationID: exampleID},
	}),
	post(api.RouteStoreLookup, storeReaders, onStore((*core.Request).LookupRow, replyRows), openapi.Operation{
		Summary: "Read a row", Body: api.Lookup{StoreRead: exampleRead, RowKey: exampleKey}, Response: api.LookedUp{},
	}),
	post(api.RouteStoreLookupMany, storeReaders, onStore((*core.Request).LookupRows, replyRows), openapi.Operation{
		Summary: "Read many rows at one moment", Response: api.LookedUpMany{},
		Body: api.LookupMany{StoreRead: exampleRead, Keys: []api.RowKey{exampleKey}},
	}),
	post(api.RouteStoreGetBy, storeReaders, onStore((*core.Request).GetRowsBy, replyRows), openapi.Operation{
		Summary: "Read a page of the rows under a named key", Response: api.GotBy{},
		Body: api.GetBy{StoreRead: exampleRead, NamedKey: "city", Values: exampleCity},
	}),
	post(api.RouteStoreIterate, storeReaders, onStore((*core.Request).IterateRows, replyRows), openapi.Operation{
		Summary: "Read a page of rows in key order", Response: api.Iterated{},
		Body: api.Iterate{StoreRead: exampleRead},
	}),
	post(api.RouteStoreChanges, storeReaders, onStore((*core.Request).ReadChanges, replyRows), openapi.Operation{
		Summary: "Read a page of the changelog, or wait for one", Response: api.ChangePage{},
		Body: api.ReadChanges{Store: exampleStore},
	}),
	post(api.RouteStoreSync, storeWriters, onStore((*core.Request).SyncStore, reply), openapi.Operation{
		Summary: "Wait for a store to reach its Feed's end", Response: api.Synced{},
		Body: api.SyncStore{Store: exampleStore},
	}),
	post(api.RouteStoreRebuild, storeWriters, onStore((*core.Request).RebuildStore, reply), openapi.Operation{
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
func onStore[In, Out any](op operation[In, Out], answerWith func(*call, Out, error) error) handler {
	return func(c *call) error {
		request, err := decodeUpTo[In](c, maxRowsBodyBytes)
		if err != nil {
			return err
		}
		answer, err := op(c.core, c.Context(), request)
		return answerWith(c, answer, err)
	}
}

func queryIndex(c *call) error {
	request, err := decode[api.QueryIndex](c)
	if err != nil {
		return err
	}
	rows, err := c.core.QueryIndex(c.Context(), request)
	return replyRows(c, rows, err)
}

// replyRows is reply for an answer that may be large.
func replyRows[Body any](c *call, body Body, err error) error {
	if err != nil {
		return err
	}
	encoded, err := fastjson.Marshal(body)
	if err != nil {
		return err
	}
	if len(encoded) > largeAnswerBytes {
		// The rows are in memory twice: as they were read, and encoded.
		if err := c.core.ReserveOutput(2 * len(encoded)); err != nil {
			return err
		}
		defer c.boundWrites()()
	}
	c.send(http.StatusOK, encoded)
	return nil
}
