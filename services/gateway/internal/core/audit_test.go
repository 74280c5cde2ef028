package core

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admin"
)

// The operations that are not audited. Those of the data path must not wait on control.
var (
	dataPathOperations = strings.Fields(`
		Append AppendBatch AppendToFeed OpenProducer StreamIn AppendToPrototype MutateRows
		OpenReader FetchReader AckReader CloseReader
		Join ClaimLease RenewLease ReleaseLease TransferLease FetchLease AckLease`)
	queryOperations = strings.Fields(`
		Fetch LookupRecord Search QueryRecords StreamOut SubscriptionState SubscriptionProgress
		SyncStore LookupRow LookupRows GetRowsBy IterateRows ReadChanges QueryIndex
		Status Rates Nodes NodeMetrics RecommendScaling ControlStatus Profile HotKeys
		FeedDemand ReaderDemand SubscriptionDemand PipeDemand IndexDemand
		ListPrototypes DescribePrototype ReadPrototype`)
)

// fullLog is a control that can log nothing.
type fullLog struct{ admin.Peers }

var errFullLog = api.Errorf(api.DiskFull, "the log is full")

func (fullLog) Execute(context.Context, controlrpc.Statement) (controlrpc.Executed, error) {
	return controlrpc.Executed{}, errFullLog
}

func (fullLog) Record(context.Context, catalog.Attempt) error { return errFullLog }

// Every route is an operation, so a new one fails here until it is audited, or listed above.
func TestNoChangeIsMadeThatControlHasNotLogged(t *testing.T) {
	g := newTestGateway(t)
	g.admin.Peers = fullLog{}
	g.prototype.Catalog, g.prototype.Admin = g.control, g.admin
	feed, _ := g.control.State().Feeds.Named("shop.orders")

	for name, call := range examples(feed.ID) {
		if slices.Contains(dataPathOperations, name) || slices.Contains(queryOperations, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			request := g.begin(g.authenticate(bootstrapSecret))
			defer request.End()
			arguments := []reflect.Value{reflect.ValueOf(t.Context())}
			for _, argument := range call.arguments {
				arguments = append(arguments, reflect.ValueOf(argument))
			}
			var results []reflect.Value
			require.NotPanics(t, func() { results = reflect.ValueOf(request).MethodByName(name).Call(arguments) },
				"the operation went on to a service behind the gateway: pass it through admin.Audited")
			err, _ := reflect.TypeAssert[error](results[len(results)-1])
			require.ErrorContains(t, err, errFullLog.Cause)
		})
	}
}
