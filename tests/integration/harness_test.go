//go:build unix

package integration

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/tests/integration/harness"
)

// faultCluster is a Riverbed that faults can be injected into, and a client for it.
type faultCluster struct {
	testCluster
	nodes *harness.Cluster
}

// startFaultCluster starts each service as a process. It fills in the Config's Binary and Dir.
func startFaultCluster(t *testing.T, cfg harness.Config) faultCluster {
	t.Helper()
	cfg.Binary = serverBinary(t)
	cfg.Dir = t.TempDir()
	nodes, err := harness.New(cfg)
	require.NoError(t, err)
	for _, p := range nodes.Processes() {
		showLogsOnFailure(t, &p.Process)
	}
	t.Cleanup(nodes.Close)
	require.NoError(t, nodes.Start(t.Context()))
	return faultCluster{clientOf(t, nodes.Endpoints()...), nodes}
}

func needIsolation(t *testing.T) {
	t.Helper()
	if !harness.CanIsolate() {
		t.Skip("needs root on Linux, with iproute2, to make namespaces")
	}
}
