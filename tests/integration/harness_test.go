//go:build unix

package integration

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/tests/integration/harness"
)

// faultCluster is a Riverbed that can be broken, and a client for it.
type faultCluster struct {
	testCluster
	nodes *harness.Cluster
}

// startFaultCluster fills in the Config's Binary and Dir.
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

func clientOf(t *testing.T, endpoints ...string) testCluster {
	t.Helper()
	c, err := client.New(client.Config{Endpoints: endpoints, APIKey: api.DevelopmentKey})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return testCluster{Client: c, endpoints: endpoints}
}

func needIsolation(t *testing.T) {
	t.Helper()
	if !harness.CanIsolate() {
		t.Skip("needs root on Linux, with iproute2, to make namespaces")
	}
}

// awaitReplicated waits until each range of a Feed has an owner and three equal, voting copies.
func (tc testCluster) awaitReplicated(t *testing.T, feed string) (placement api.Placement) {
	t.Helper()
	eventually(t, func() (err error) {
		placement, err = tc.Placement(t.Context(), feed)
		for _, r := range placement.RangeAssignments {
			lagging := func(c api.Copy) bool { return !c.Voter || c.Records != r.Copies[0].Records }
			if r.Owner == "" || slices.ContainsFunc(r.Copies, lagging) {
				err = errors.Join(err, fmt.Errorf("a range is not whole: %+v", r))
			}
		}
		return err
	})
	return placement
}
