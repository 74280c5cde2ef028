package reconcile

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/placement"
)

func (f fixture) placer() *placer { return newPlacer(f.t.Context(), f.leader) }

func TestANodeReportsAllOfItsRangesAtFirstAndAfterALostAnswer(t *testing.T) {
	f := newFixture(t)
	f.startStorage("s1")
	f.start(newMember(controlrpc.Gateway, "g"))
	p := f.placer()
	for _, err := range []error{nil, nil, errStorageDown, nil, nil} {
		f.nodes.err = err
		p.poll()
	}
	require.Equal(t, []bool{true, false, false, true, false}, f.nodes.fullReports)
}

func TestARequestedSplitReachesStorageUnlessTheFeedIsSealed(t *testing.T) {
	f := newShop(t)
	request := controlrpc.ReshapeRequest{Feed: f.feed("shop.orders").ID, Seed: uuid.New()}
	row := f.raft.Catalog().RangesOf(request.Feed)[0]
	f.nodes.loads = []storagerpc.RangeLoad{{Range: row.ID, Voters: row.Stores}}
	p := f.placer()
	progress, err := p.reshape(t.Context(), request)
	require.NoError(t, err)
	p.tasks.Wait()
	require.Equal(t, controlrpc.ReshapeProgress{Ranges: 1, Left: 1}, progress)
	require.Equal(t, []storagerpc.Split{{Range: row.ID, At: row.Span.Middle(), Seed: request.Seed}}, f.nodes.splits)

	f.must("SEAL FEED shop.orders")
	_, err = p.reshape(t.Context(), request)
	require.ErrorIs(t, err, api.NotAllowed)
}

func TestTasksAreBoundedAndOneRangeHasOneAtATime(t *testing.T) {
	p := newFixture(t).placer()
	release := make(chan struct{})
	ran := make(chan uuid.UUID, 4*maxTasks)
	for range maxTasks + 1 {
		id := uuid.New()
		task := func() error {
			<-release
			ran <- id
			return nil
		}
		p.start(id, "wait", task)
		p.start(id, "wait", task)
	}
	close(release)
	p.tasks.Wait()
	close(ran)
	seen := map[uuid.UUID]bool{}
	for id := range ran {
		require.False(t, seen[id])
		seen[id] = true
	}
	require.Len(t, seen, maxTasks)
	require.Empty(t, p.busy)
}

func TestAFeedExpiresThroughTheLaterOfItsTwoLimits(t *testing.T) {
	f := newFixture(t)
	f.nodes.horizon.Through = 50 // where the byte limit falls
	for _, expiry := range []placement.Expiry{{Through: 20}, {Through: 20, MaxBytes: 1}, {Through: 90, MaxBytes: 1}} {
		require.NoError(t, f.placer().expire(expiry))
	}
	require.Equal(t, []order.Stamp{20, 50, 90}, f.nodes.expired)
}
