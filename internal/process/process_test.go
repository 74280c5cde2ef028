package process

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAServiceIsReadyOnlyBetweenAnnouncingAndStopping(t *testing.T) {
	running, stop := context.WithCancel(t.Context())
	defer stop()
	health, err := ServeHealth(running, "127.0.0.1:0")
	require.NoError(t, err)
	cfg := Config{Log: slog.New(slog.DiscardHandler), Health: health}
	probe := func() error { return Probe(t.Context(), health.Addr) }

	require.ErrorContains(t, probe(), "starting")
	cfg.Announce()
	require.NoError(t, probe())
	cfg.Withdraw()
	require.ErrorContains(t, probe(), "starting")
	cfg.Announce()
	stop()
	require.ErrorContains(t, probe(), "stopping")
	health.Close()
	require.ErrorContains(t, probe(), "does not answer")
}

func TestANodeKeepsItsNameOnAnotherHost(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	choose := func(given string) string {
		name, err := ChooseName(given, dir)
		require.NoError(t, err)
		return name
	}
	host, err := os.Hostname()
	require.NoError(t, err)
	require.Equal(t, host, choose(""))
	require.FileExists(t, filepath.Join(dir, "node-id"))

	require.NoError(t, os.WriteFile(filepath.Join(dir, "node-id"), []byte("earlier-host\r\n"), 0o600))
	require.Equal(t, "earlier-host", choose(""))
	require.Equal(t, "given", choose("given"))
}
