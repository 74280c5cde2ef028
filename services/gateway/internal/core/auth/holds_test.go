package auth

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAHoldEndsWhenItsKeyExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		control := catalogtest.New(t, "CREATE ROLE app; GRANT READ ON NAMESPACE * TO ROLE app")
		expiry := time.Now().Add(time.Hour)
		const issue = "ISSUE API KEY app ROLE app DIGEST %s EXPIRES AT %d"
		control.Run(fmt.Sprintf(issue, api.KeyDigest("app"), expiry.UnixNano()))
		who, err := Guard{Catalog: control}.Identify(t.Context(), "app")
		require.NoError(t, err)

		var holds Holds
		holds.Review(catalog.State{}, control.State())
		held, release := holds.Hold(t.Context(), who, catalog.Access.ReadsAll)
		defer release()
		<-held.Done()
		require.ErrorIs(t, context.Cause(held), catalog.ErrInvalidKey)
		require.Zero(t, time.Until(expiry))
	})
}

// The mirror tells the Holds of a change before it shows it, so a request can pass its
// check just after the review that should have ended it.
func TestAHoldThatComesAfterItsRevocationEndsAtOnce(t *testing.T) {
	control := catalogtest.New(t, "CREATE DOMAIN shop")
	who := ForKey(control.Key("app", "GRANT READ ON NAMESPACE *").Key)
	before := control.State()
	control.Run("REVOKE API KEY app")

	var holds Holds
	holds.Review(before, control.State())
	held, release := holds.Hold(t.Context(), who, catalog.Access.ReadsAll)
	require.ErrorIs(t, context.Cause(held), api.Unauthorized)
	release()
	require.Empty(t, holds.held)
}
