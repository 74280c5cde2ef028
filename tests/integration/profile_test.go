package integration

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// gunzip is a profile's encoding, in which the names of functions and units can be found.
func gunzip(t *testing.T, profile []byte) string {
	t.Helper()
	reader, err := gzip.NewReader(bytes.NewReader(profile))
	require.NoError(t, err)
	encoded, err := io.ReadAll(reader)
	require.NoError(t, err)
	return string(encoded)
}

func TestAnAdminTakesEachKindOfProfile(t *testing.T) {
	tc := oneRange(t)
	for kind, unit := range map[api.ProfileKind]string{
		api.ProfileCPU: "nanoseconds", api.ProfileBlock: "contentions", api.ProfileMutex: "contentions",
		api.ProfileHeap: "inuse_space", api.ProfileAllocs: "alloc_space", api.ProfileGoroutine: "storage.Run",
	} {
		request := api.ProfileRequest{Service: "storage", Node: "node-2", Kind: kind, Seconds: 1}
		profile, err := tc.Profile(t.Context(), request)
		require.NoError(t, err, kind)
		require.Contains(t, gunzip(t, profile), unit, kind)
	}

	path := filepath.Join(t.TempDir(), "saved")
	tc.wwctl(t, "", "cluster", "profile", "--kind", "heap", "--output", path).ok(t)
	saved, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Contains(t, gunzip(t, saved), "inuse_space")

	for request, want := range map[api.ProfileRequest]string{
		{Node: "node-9"}: `no gateway service named "node-9" is running`,
		{Seconds: 46}:    "cannot last 46 seconds",
	} {
		_, err := tc.Profile(t.Context(), request)
		require.ErrorContains(t, err, want)
	}
}
