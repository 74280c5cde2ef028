package feeds

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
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
