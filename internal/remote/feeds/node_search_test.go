package feeds

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/remotetest"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestASearchKeepsItsHighestRankedFailure(t *testing.T) {
	var (
		silent  error = &rpc.UnreachableError{Err: errors.New("connection refused")}
		filling error = &rpc.RedirectError{Reason: "filling"}
		voting  error = &rpc.RedirectError{Reason: "voting"}
		lost    error = api.Errorf(api.Damaged, "most copies are lost")
	)
	for _, c := range []struct {
		heard []error
		want  error
	}{
		{[]error{silent}, silent},
		{[]error{filling, silent}, filling},
		{[]error{silent, filling, voting}, voting},
		{[]error{lost, filling, silent}, lost},
		{[]error{filling, lost, filling}, lost},
	} {
		var search nodeSearch
		for _, failure := range c.heard {
			search.recordFailure(failure)
		}
		require.Same(t, c.want, search.reason, "after %v", c.heard)
	}
}

// oneRange is a Router to a Feed with one range, whose calls for its head get the handler's error.
func oneRange(t *testing.T, handle func(node string) error) (horizon func() error, network *remotetest.Network) {
	state := catalogtest.New(t, "CREATE DOMAIN shop; CREATE FEED shop.orders").State()
	feed, _ := state.Feeds.Named("shop.orders")
	network = &remotetest.Network{}
	storagerpc.RangeHead.Serve(network, func(ctx context.Context, _ storagerpc.RangeCall) (storagerpc.Head, error) {
		return storagerpc.Head{}, handle(remotetest.Addr(ctx))
	})
	router := routerTo(t, network, state)
	return func() error {
		_, err := router.Horizon(t.Context(), feed.ID)
		return err
	}, network
}

func TestARedirectIsFollowedAtOnceAndRemembered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		horizon, network := oneRange(t, func(node string) error {
			if node != "node-3" {
				return &rpc.RedirectError{Owner: catalogtest.Stores[2]}
			}
			return nil
		})
		began := time.Now()
		require.NoError(t, horizon())
		require.NoError(t, horizon())
		require.Zero(t, time.Since(began))
		require.Equal(t, []string{"node-1", "node-3", "node-3"}, network.TakeCalled())
	})
}

func TestANewOwnerIsFoundWithinOnePauseOfItsElection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		elected := time.Now().Add(time.Second)
		horizon, network := oneRange(t, func(string) error {
			if time.Now().Before(elected) {
				return &rpc.RedirectError{Reason: "there is no owner"}
			}
			return nil
		})
		require.NoError(t, horizon())
		require.WithinRange(t, time.Now(), elected, elected.Add(maxPause))
		require.Equal(t, []string{"node-1", "node-2", "node-3", "node-1"}, network.TakeCalled()[:4])
	})
}

func TestASearchEndsAtARefusalOrAtItsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		horizon, network := oneRange(t, func(string) error { return api.Errorf(api.DiskFull, "full") })
		require.ErrorIs(t, horizon(), api.DiskFull)
		require.Len(t, network.TakeCalled(), 1)

		network.Set(remotetest.Down, "node-1", "node-2", "node-3")
		began := time.Now()
		err := horizon()
		require.ErrorIs(t, err, api.Unavailable)
		require.ErrorContains(t, err, "Feed shop.orders is unavailable")
		require.WithinRange(t, time.Now(), began.Add(searchTimeout), began.Add(searchTimeout+maxPause))
	})
}

func TestOnlyWhatAnyReplicaCanServeLeavesAnOverloadedOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := catalogtest.New(t, "CREATE DOMAIN shop; CREATE FEED shop.orders").State()
		feed, _ := state.Feeds.Named("shop.orders")
		network := &remotetest.Network{}
		var full string
		refusal := func(ctx context.Context) error {
			if remotetest.Addr(ctx) == full {
				return api.Errorf(api.Overloaded, "full")
			}
			return nil
		}
		storagerpc.RangeHead.Serve(network, func(ctx context.Context, _ storagerpc.RangeCall) (storagerpc.Head, error) {
			return storagerpc.Head{Index: 1, Last: 10}, refusal(ctx)
		})
		storagerpc.RangeCount.Serve(network, func(ctx context.Context, _ storagerpc.Scan) (uint64, error) {
			return 7, refusal(ctx)
		})
		scan := func(ctx context.Context, _ storagerpc.Scan, _ func(batch.Stamped) error) (uint64, error) {
			return 0, refusal(ctx)
		}
		storagerpc.ServeScan(network, scan)
		router := routerTo(t, network, state)
		h, err := router.Horizon(t.Context(), feed.ID)
		require.NoError(t, err)

		full = "node-1"
		count, err := router.Count(t.Context(), h, order.Position{})
		require.NoError(t, err)
		require.EqualValues(t, 7, count)
		for _, err := range router.Read(t.Context(), h, Query{}) {
			require.NoError(t, err)
		}
		require.Equal(t, []string{"node-1", "node-1", "node-2", "node-1", "node-2"}, network.TakeCalled())

		_, err = router.Horizon(t.Context(), feed.ID)
		require.ErrorIs(t, err, api.Overloaded)
		require.NotContains(t, network.TakeCalled(), "node-2")
	})
}
