package core

import (
	"context"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/schema"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admin"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/fair"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/produce"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/query"
)

// These services refuse every call that reaches them.
type (
	refusingReads   struct{ consume.Router }
	refusingAppends struct{ produce.Router }
	refusingRows    struct{ query.Router }
	refusingControl struct{ admin.Peers }
)

var errReached = api.Disallow("the call reached a service")

func (refusingReads) Horizon(context.Context, uuid.UUID) (feeds.Horizon, error) {
	return feeds.Horizon{}, errReached
}

func (refusingReads) Progress(context.Context, storagerpc.ProgressCall) (storagerpc.ProgressAnswer, error) {
	return storagerpc.ProgressAnswer{}, errReached
}

func (refusingAppends) Append(context.Context, uuid.UUID, storagerpc.Append) ([]stream.Receipt, error) {
	return nil, errReached
}

func (refusingRows) Read(context.Context, catalog.Rowset, indexrpc.RowQuery) (indexrpc.Rows, error) {
	return indexrpc.Rows{}, errReached
}

func (refusingControl) Execute(context.Context, controlrpc.Statement) (controlrpc.Executed, error) {
	return controlrpc.Executed{}, errReached
}

func TestTheOperationsOfAGreedyKeyWaitTheirTurn(t *testing.T) {
	operations := []string{
		"RunCommands", "Append", "AppendToFeed", "Fetch", "Search", "StreamOut", "FetchReader", "Join", "IterateRows",
		"QueryRecords",
	}
	for _, name := range operations {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := newTestGateway(t)
				turns := fair.NewTurns(1)
				g.consume.Router = fairFeeds{refusingReads{}, turns}
				g.query.Router = fairRows{refusingRows{}, turns}
				g.admin.Peers = fairPeers{refusingControl{}, turns}
				g.produce.Router, g.produce.Turns, g.produce.Schemas = refusingAppends{}, turns, &schema.Checker{}

				greedy := g.key("greedy", "GRANT MANAGE ON NAMESPACE *")
				turns.Take(fair.WithKey(t.Context(), uuid.New()), 0)
				turns.Take(fair.WithKey(t.Context(), greedy.Key()), 1<<30)
				request := g.begin(greedy)
				defer request.End()

				arguments := []reflect.Value{reflect.ValueOf(t.Context())}
				for _, argument := range examples(uuid.Nil)[name].arguments {
					arguments = append(arguments, reflect.ValueOf(argument))
				}
				began := time.Now()
				results := reflect.ValueOf(request).MethodByName(name).Call(arguments)
				err, _ := reflect.TypeAssert[error](results[len(results)-1])
				require.ErrorContains(t, err, errReached.Cause)
				require.Positive(t, time.Since(began), "on synctest's clock, only a wait takes time")
			})
		})
	}
}
