package auth

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// unconfirmed is a mirror that control does not answer.
type unconfirmed struct{ *catalogtest.Catalog }

func (m unconfirmed) Fresh(context.Context) (catalog.State, error) {
	return m.State(), bus.ControlSilent(api.TryAgain)
}

func TestWithoutControlARevokedKeyIsRefusedAndAnUnknownOneIsNotJudged(t *testing.T) {
	control := catalogtest.New(t, "CREATE DOMAIN shop")
	control.Key("good")
	control.Key("former")
	control.Run("REVOKE API KEY former")
	guard := Guard{Catalog: unconfirmed{control}}

	for secret, want := range map[string]error{"good": nil, "former": api.Unauthorized, "new": api.ControlUnavailable} {
		_, err := guard.Identify(t.Context(), secret)
		require.ErrorIs(t, err, want, secret)
	}
}
