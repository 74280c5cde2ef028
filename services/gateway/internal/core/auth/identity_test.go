package auth

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestControlDoesNotTakeTheZeroIdentityForTheRiverbed(t *testing.T) {
	control := catalogtest.New(t, "CREATE DOMAIN shop")
	create := api.CreateFeed{Name: "shop.orders"}
	for _, nobody := range []Identity{{}, ForKey(uuid.Nil)} {
		require.True(t, nobody.Limited())
		_, err := control.Apply(nobody.Caller(), create)
		require.ErrorIs(t, err, api.Unauthorized)
	}

	require.Equal(t, catalog.Caller{}, System().Caller())
	_, err := control.Apply(System().Caller(), create)
	require.NoError(t, err)
}
