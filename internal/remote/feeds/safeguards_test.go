package feeds

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/remotetest"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// routerTo makes a Router whose calls go to the network. Each storage node's address is its name.
func routerTo(t *testing.T, network *remotetest.Network, state catalog.State) *Router {
	for node := range state.Nodes.All() {
		state = catalog.Register(state, catalog.Registration{Store: node.ID, Name: node.Name, Addr: node.Name}, 0)
	}
	identity, err := mesh.FromSecret("a secret that is long enough for any test")
	require.NoError(t, err)
	router := NewRouter(t.Context(), identity, func() catalog.State { return state })
	router.calls, router.scans = network, network
	return router
}

func TestADropIsConfirmedOnlyOnceMostReplicasAreGone(t *testing.T) {
	c := catalogtest.New(t, "CREATE DOMAIN shop; CREATE FEED shop.orders")
	effect, err := c.Apply(catalog.Caller{}, api.Drop{Kind: api.KindFeed, Name: "shop.orders"})
	require.NoError(t, err)
	network := &remotetest.Network{}
	// Each store that has deleted its replica takes a token.
	deleted := make(chan struct{}, 3)
	storagerpc.StoreSettle.Serve(network, func(_ context.Context, version catalog.Version) (rpc.Nothing, error) {
		assert.GreaterOrEqual(t, version.Change, c.State().Change, "a store could answer before it had the drop")
		select {
		case <-deleted:
			return rpc.Nothing{}, nil
		default:
			return rpc.Nothing{}, api.Errorf(api.Unavailable, "it has yet to hear of the drop")
		}
	})
	router := routerTo(t, network, c.State())

	deleted <- struct{}{}
	require.ErrorIs(t, router.Fence(t.Context(), *effect.Fence), api.Unavailable)
	deleted <- struct{}{}
	deleted <- struct{}{}
	require.NoError(t, router.Fence(t.Context(), *effect.Fence))
}

func TestAHorizonCoversWhatWasInFlightInAQuieterRange(t *testing.T) {
	state, _, err := catalog.Apply(catalogtest.New(t, "CREATE DOMAIN shop").State(), catalog.Proposal{
		Command: api.Tagged{Command: api.CreateFeed{Name: "shop.orders"}}, Seed: [16]byte{9},
		Placement: [][]catalog.StoreID{catalogtest.Stores, catalogtest.Stores},
	})
	require.NoError(t, err)
	feed, _ := state.Feeds.Named("shop.orders")
	busy := state.RangesOf(feed.ID)[0].ID
	network := &remotetest.Network{}
	storagerpc.RangeHead.Serve(network, func(_ context.Context, call storagerpc.RangeCall) (storagerpc.Head, error) {
		if call.Range == busy {
			return storagerpc.Head{Index: 1, Last: 20}, nil
		}
		return storagerpc.Head{Index: 1, Last: 10}, nil
	})
	// The quieter range has a record with the stamp 15 in flight, which closing waits for.
	storagerpc.RangeClose.Serve(network, func(_ context.Context, call storagerpc.RangeCall) (storagerpc.Head, error) {
		assert.EqualValues(t, 20, call.Stamp)
		return storagerpc.Head{Index: 2, Last: 15}, nil
	})

	h, err := routerTo(t, network, state).Horizon(t.Context(), feed.ID)
	require.NoError(t, err)
	require.EqualValues(t, 20, h.Through)
	require.Len(t, h.parts(order.EndOf(10)), 2, "a read through 20 would pass over 15")
}
