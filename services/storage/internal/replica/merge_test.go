package replica

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

func TestAnOfferToARangeThatHasSinceBeenDroppedIsDeclined(t *testing.T) {
	stores := []catalog.StoreID{{1}}
	s := quietSet(stores[0])
	low, high := order.AllWindows().Cut(128)
	lower, upper := ownedAlone(t, s, uuid.UUID{2}, low), ownedAlone(t, s, uuid.UUID{3}, high)
	merged := catalog.Successor(uuid.UUID{4}, order.AllWindows(), stores, lower.r.Range, upper.r.Range)

	other := catalog.Successor(uuid.UUID{5}, high, stores, upper.r.Range)
	require.NoError(t, upper.reshape(entry.Change{Succeed: []catalog.Range{other}}))
	runUntilIdle(t, s)
	dropped := upper.r.Range
	dropped.Dropped = true
	s.assign(dropped)

	require.NoError(t, lower.reshape(entry.Change{Offer: &merged}))
	for range 2 * maintenanceTicks {
		runUntilIdle(t, s)
	}
	require.Equal(t, []uuid.UUID{merged.ID}, lower.r.state.Declined)
	require.Nil(t, lower.r.state.Offer, "the range could never split or move again")
}
