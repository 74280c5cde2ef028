package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheBootstrapKeyHasTwoNames(t *testing.T) {
	key := func() string {
		flags := devCommand().Flags()
		require.NoError(t, flagsFromEnv(flags))
		return flags.Lookup("admin-api-key").Value.String()
	}
	t.Setenv("WHITEWATER_ADMIN_API_KEY", "")
	t.Setenv("FINNSTREAM_ADMIN_API_KEY", "older")
	require.Equal(t, "older", key())
	t.Setenv("WHITEWATER_ADMIN_API_KEY", "newer")
	require.Equal(t, "newer", key())
}

func TestOnlyDevOpensRoutesByDefault(t *testing.T) {
	require.Equal(t, "true", devCommand().Flag("open-routes").DefValue)
	require.Equal(t, "false", gatewayCommand().Flag("open-routes").DefValue)
}
