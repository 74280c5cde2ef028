package admin

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAnAlterationThatOutlastsTheWaitSaysThatItGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		control := catalogtest.New(t,
			"CREATE DOMAIN shop; DEFINE STATESTORE shop.stock; ALTER STATESTORE shop.stock SET EXPIRE 1d")
		store, _ := control.State().StateStores.Named("shop.stock")
		begun := controlrpc.Executed{Result: catalog.NewResult("ALTER STATE STORE", store.StoreView(), "altering")}

		_, err := Service{Catalog: control}.awaitAltered(t.Context(), controlrpc.Statement{}, begun)
		require.ErrorIs(t, err, api.Unavailable)
		require.Equal(t, api.Unknown, api.AsError(err).Outcome)
		require.Contains(t, api.AsError(err).Remedy, "same request id")
	})
}
