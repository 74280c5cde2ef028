package core

import (
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// example is a well-formed call of an operation, so that only a lack of rights can refuse it.
type example struct {
	// needs is an action without which the call is refused.
	needs api.Action
	// arguments follow the context.
	arguments []any
}

func needing(action api.Action, arguments ...any) example { return example{action, arguments} }

// examples has a call of every operation, by the name of its method.
func examples(feed uuid.UUID) map[string]example {
	id := uuid.New()
	content := api.Content{Key: []byte("k")}
	record := api.WriterAppend{RequestID: id, Writer: "till", SessionEpoch: 1, Content: content}
	session := api.InSession{RequestID: id, Reader: "audit", SessionEpoch: 1}
	member := api.MemberRequest{Subscription: "shop.billing", RequestID: id, MemberID: id}
	held := api.Held{MemberRequest: member, MemberEpoch: 1, WorkID: id, LeaseEpoch: 1}
	store := api.StoreRead{Store: "shop.stock"}
	create := api.Tagged{Command: api.CreateFeed{Name: "shop.returns"}}

	return map[string]example{
		"RunScript":   needing(api.Manage, api.Script{Script: "DROP FEED shop.orders"}),
		"RunCommands": needing(api.Manage, api.Commands{Commands: []api.Tagged{create}}),

		"Append":       needing(api.Write, record),
		"AppendBatch":  needing(api.Write, []api.WriterAppend{record, record}),
		"AppendToFeed": needing(api.Write, api.FeedAppend{RequestID: id, Feed: "shop.orders", Content: content}),
		"OpenProducer": needing(api.Write, api.OpenProducer{Feed: "shop.orders"}),
		"StreamIn":     needing(api.Write, api.ProducerSession{FeedID: feed}, struct{ ProducerStream }{}),

		"Fetch":        needing(api.Read, api.Fetch{Feed: "shop.orders"}),
		"LookupRecord": needing(api.Read, "shop.orders", api.Cursor("any")),
		"Search":       needing(api.Read, api.Search{Feed: "shop.orders", Key: content.Key}),
		"QueryRecords": needing(api.Read, api.QueryRecords{Feed: "shop.orders", Key: content.Key}),
		"StreamOut":    needing(api.Read, api.StreamRead{Feed: "shop.orders"}, struct{ FrameSink }{}),

		"OpenReader":  needing(api.Read, api.ReaderOpen{RequestID: id, Reader: "audit"}),
		"FetchReader": needing(api.Read, api.ReaderFetch{InSession: session}),
		"AckReader":   needing(api.Read, api.ReaderAck{InSession: session, Cursor: "any"}),
		"CloseReader": needing(api.Read, session),

		"Join":          needing(api.Read, member),
		"ClaimLease":    needing(api.Read, api.MemberClaim{MemberRequest: member, WorkID: id}),
		"RenewLease":    needing(api.Read, api.MemberRenew{Held: held}),
		"ReleaseLease":  needing(api.Read, api.MemberRelease{Held: held}),
		"TransferLease": needing(api.Read, api.MemberTransfer{Held: held, ToMemberID: id}),
		"FetchLease":    needing(api.Read, api.MemberFetch{Held: held}),
		"AckLease":      needing(api.Read, api.MemberAck{Held: held}),

		"SubscriptionState":    needing(api.Read, "shop.billing"),
		"SubscriptionProgress": needing(api.Manage, "shop.billing"),
		"SeekSubscription":     needing(api.Manage, api.SubscriptionSeek{Subscription: "shop.billing", RequestID: id}),

		"MutateRows":   needing(api.Write, api.Mutate{Store: "shop.stock", MutationID: id}),
		"ClearStore":   needing(api.Write, api.Mutate{Store: "shop.stock", MutationID: id}),
		"SyncStore":    needing(api.Write, api.SyncStore{Store: "shop.stock"}),
		"RebuildStore": needing(api.Write, api.SyncStore{Store: "shop.stock"}),
		"LookupRow":    needing(api.Read, api.Lookup{StoreRead: store}),
		"LookupRows":   needing(api.Read, api.LookupMany{StoreRead: store}),
		"GetRowsBy":    needing(api.Read, api.GetBy{StoreRead: store}),
		"IterateRows":  needing(api.Read, api.Iterate{StoreRead: store}),
		"ReadChanges":  needing(api.Read, api.ReadChanges{Store: "shop.stock"}),
		"QueryIndex":   needing(api.Read, api.QueryIndex{Index: "shop.orders.bycity"}),

		"Status":             needing(api.Read, time.Minute),
		"Rates":              needing(api.Read),
		"Nodes":              needing(api.Manage),
		"NodeMetrics":        needing(api.Manage),
		"RecommendScaling":   needing(api.Manage, api.ScalingSample{}),
		"ControlStatus":      needing(api.Manage),
		"Profile":            needing(api.Manage, api.ProfileRequest{}),
		"FeedDemand":         needing(api.Manage),
		"ReaderDemand":       needing(api.Manage),
		"SubscriptionDemand": needing(api.Manage),
		"PipeDemand":         needing(api.Manage),
		"IndexDemand":        needing(api.Manage),
		"HotKeys":            needing(api.Manage, "shop.orders"),

		"CreatePrototype":   needing(api.Write, "/shop"),
		"AppendToPrototype": needing(api.Write, api.StreamAppend{Stream: "/shop", Content: content}),
		"ListPrototypes":    needing(api.Read),
		"DescribePrototype": needing(api.Read, "/shop"),
		"ReadPrototype":     needing(api.Read, "/shop", api.Cursor(""), int64(1)),
	}
}

var openToGuests = []string{
	"Nodes", "NodeMetrics", "RecommendScaling",
	"CreatePrototype", "AppendToPrototype", "ListPrototypes", "DescribePrototype", "ReadPrototype",
}

// These methods need no right, since they neither show nor change anything that a key could be denied.
var (
	memoryMethods = []string{"End", "ReserveInput", "ReserveDecoding", "ReserveOutput", "AdmitWrite"}
	coreMethods   = []string{
		"Run", "AwaitReady", "Ready", "Health",
		"Authenticate", "Guest", "CheckAdmin", "CheckReadsAll", "Suggest", "Begin",
	}
)

func methodsOf[T any]() (names []string) {
	for method := range reflect.TypeFor[T]().Methods() {
		names = append(names, method.Name)
	}
	return names
}

// requireRefused calls an operation, which must fail for lack of rights and give nothing else.
func requireRefused(t *testing.T, request *Request, name string, call example) {
	arguments := []reflect.Value{reflect.ValueOf(t.Context())}
	for _, argument := range call.arguments {
		arguments = append(arguments, reflect.ValueOf(argument))
	}
	var results []reflect.Value
	require.NotPanics(t, func() { results = reflect.ValueOf(request).MethodByName(name).Call(arguments) },
		"the operation went on to a service behind the gateway")

	last := len(results) - 1
	err, _ := reflect.TypeAssert[error](results[last])
	require.ErrorIs(t, err, api.Unauthorized)
	for _, result := range results[:last] {
		require.True(t, result.IsZero(), "the refusal came with %v", result)
	}
}

func TestEveryOperationRefusesAPrincipalWithoutTheRight(t *testing.T) {
	g := newTestGateway(t)
	feed, _ := g.control.State().Feeds.Named("shop.orders")
	calls := examples(feed.ID)
	require.ElementsMatch(t, slices.AppendSeq(slices.Clone(memoryMethods), maps.Keys(calls)), methodsOf[*Request](),
		"each operation needs an example")
	require.ElementsMatch(t, coreMethods, methodsOf[*Core](), "an operation must be a method of Request")

	_, err := g.Begin(Principal{})
	require.ErrorIs(t, err, api.Unauthorized)

	guest, _ := g.Guest()
	reader := g.key("reader", "GRANT READ ON NAMESPACE *")
	writer := g.key("writer", "GRANT WRITE ON NAMESPACE *")
	alwaysRefused := map[string]Principal{
		"the zero Principal":   {},
		"a key without rights": g.key("stranger"),
		"another Domain's key": g.key("bank", "GRANT READ, WRITE, MANAGE ON NAMESPACE bank.*"),
		"a key revoked since":  g.key("former", "GRANT READ, WRITE, MANAGE ON NAMESPACE *"),
	}
	g.change("REVOKE API KEY former")

	for name, call := range calls {
		refused := maps.Clone(alwaysRefused)
		if call.needs != api.Read {
			refused["a key that only reads"] = reader
		}
		if call.needs != api.Write {
			refused["a key that only writes"] = writer
		}
		if !slices.Contains(openToGuests, name) {
			refused["a guest"] = guest
		}
		for who, principal := range refused {
			t.Run(name+"/"+who, func(t *testing.T) {
				// Begin is left out, so that each operation is seen to refuse for itself.
				request := &Request{core: g.Core, principal: principal, lease: g.budget.Lease(uuid.Nil)}
				defer request.lease.Release()
				requireRefused(t, request, name, call)
			})
		}
	}
}

func TestWithoutAKeyAMissingStoreLooksLikeAnyOther(t *testing.T) {
	g := newTestGateway(t)
	guest, _ := g.Guest()
	request, err := g.Begin(guest)
	require.NoError(t, err)
	defer request.End()
	_, err = request.MutateRows(t.Context(), api.Mutate{Store: "shop.missing"})
	require.ErrorIs(t, err, api.Unauthorized)
}
