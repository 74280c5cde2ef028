package host

import (
	"log/slog"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const pricesWithRows = `CREATE DOMAIN shop; CREATE FEED shop.prices;
	DEFINE STATESTORE shop.latest FROM FEED shop.prices; CREATE INDEX shop.bykey ON shop.prices FIELDS KEY`

// idleHost is the holder of no copy, so it needs no disk.
func idleHost(t *testing.T) *Host {
	identity, err := mesh.FromSecret("a secret that is long enough for any test")
	require.NoError(t, err)
	return New(t.Context(), Config{Name: "idle", Identity: identity, Log: slog.New(slog.DiscardHandler)}, nil)
}

func TestAStrictReadSaysThatItsFeedWasDropped(t *testing.T) {
	c := catalogtest.New(t, pricesWithRows+"; DROP FEED shop.prices; CREATE FEED shop.prices")
	h := idleHost(t)
	h.Follow(catalog.State{}, c.State())
	for row := range c.State().RowsetsSince(0) {
		_, err := h.read(t.Context(), indexrpc.RowQuery{Call: indexrpc.RowCall{Rowset: row.ID, Strict: true}})
		require.ErrorIs(t, err, api.SourceLost)
	}
}

func TestANodeThatMissedATombstoneDiscardsOnlyWhatWasDropped(t *testing.T) {
	c := catalogtest.New(t, pricesWithRows)
	h := idleHost(t)
	dropped, _ := c.State().StateStores.Named("shop.latest")
	unheardOf := uuid.New()
	h.unmatched[dropped.ID], h.unmatched[unheardOf] = nil, nil

	c.Run("DROP STATESTORE shop.latest")
	c.Forget()
	h.Follow(catalog.State{}, c.State())
	require.NotContains(t, h.unmatched, dropped.ID)
	require.Contains(t, h.unmatched, unheardOf)
}
