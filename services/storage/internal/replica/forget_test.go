package replica

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
)

func claimAt(t *testing.T, o *Owner, c storagerpc.Claim, now order.Stamp) (claimed storagerpc.Claimed) {
	o.Claim(c, now, func(answer storagerpc.Claimed, err error) {
		require.NoError(t, err)
		claimed = answer
	})
	runUntilIdle(t, o.r.set)
	return claimed
}

func TestOpeningAnUnnamedProducerLogsNothing(t *testing.T) {
	o := ownedAlone(t, quietSet(catalog.StoreID{1}), uuid.UUID{2}, order.AllWindows())
	before := o.r.log.Last
	require.EqualValues(t, 77, claimAt(t, o, storagerpc.Claim{Producer: uuid.New(), Epoch: 1}, 77).Now)
	require.Equal(t, before, o.r.log.Last)
}

func TestAnOwnerLogsWhatItForgets(t *testing.T) {
	o := ownedAlone(t, quietSet(catalog.StoreID{1}), uuid.UUID{2}, order.AllWindows())
	writer, now := uuid.UUID{3}, order.Stamp(1)
	require.NoError(t, o.fence(writer, dedup.DroppedFloor))
	claimAt(t, o, storagerpc.Claim{}, now)
	require.Equal(t, dedup.DroppedFloor, o.r.state.Dedup.Floor(writer))
	claimAt(t, o, storagerpc.Claim{}, now.Add(30*24*time.Hour))
	require.Zero(t, o.r.state.Dedup.Floor(writer))
}

func TestADroppedPipeLeavesOnlyAFence(t *testing.T) {
	c := catalogtest.New(t, `CREATE DOMAIN shop; CREATE FEED shop.in; CREATE FEED shop.out;
		CREATE PIPE shop.kept FROM FEED shop.in TO FEED shop.out;
		CREATE PIPE shop.dropped FROM FEED shop.in TO FEED shop.out`)
	o := ownedAlone(t, quietSet(catalog.StoreID{1}), uuid.UUID{2}, order.AllWindows())
	kept, _ := c.State().Pipes.Named("shop.kept")
	dropped, _ := c.State().Pipes.Named("shop.dropped")
	for _, id := range []uuid.UUID{kept.ID, dropped.ID} {
		claimAt(t, o, storagerpc.Claim{Producer: id, Epoch: 1, Named: true}, 1)
	}
	c.Run("DROP PIPE shop.dropped")
	c.Forget()
	o.r.set.catalog = c.State()

	claimAt(t, o, storagerpc.Claim{}, order.Stamp(time.Hour))
	require.Equal(t, []uuid.UUID{kept.ID}, o.r.state.Dedup.Pipes())
	require.Equal(t, dedup.DroppedFloor, o.r.state.Dedup.Floor(dropped.ID))
}
