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
	"github.com/whitewater-go/whitewater/tests/integration/rig"
)

// rigged is a Riverbed that can be broken, and a client for it.
type rigged struct {
	bed
	nodes *rig.Riverbed
}

// riggedBed fills in the Config's Binary and Dir.
func riggedBed(t *testing.T, cfg rig.Config) rigged {
	t.Helper()
	cfg.Binary, cfg.Dir = serverBinary(t), t.TempDir()
	nodes, err := rig.New(cfg)
	require.NoError(t, err)
	for _, p := range nodes.Processes() {
		showLogsOnFailure(t, &p.Process)
	}
	t.Cleanup(nodes.Close)
	require.NoError(t, nodes.Start(t.Context()))
	return rigged{clientOf(t, nodes.Endpoints()...), nodes}
}

func clientOf(t *testing.T, endpoints ...string) bed {
	t.Helper()
	c, err := client.New(client.Config{Endpoints: endpoints, APIKey: api.DevelopmentKey})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return bed{Client: c, endpoints: endpoints}
}

func needIsolation(t *testing.T) {
	t.Helper()
	if !rig.CanIsolate() {
		t.Skip("needs root on Linux, with iproute2, to make namespaces")
	}
}

// whole waits until each range of a Feed has an owner and three equal, voting copies.
func (b bed) whole(t *testing.T, feed string) (placement api.Placement) {
	t.Helper()
	eventually(t, func() (err error) {
		placement, err = b.Placement(t.Context(), feed)
		for _, r := range placement.RangeAssignments {
			if r.Owner == "" || slices.ContainsFunc(r.Copies, func(c api.Copy) bool { return !c.Voter || c.Records != r.Copies[0].Records }) {
				err = errors.Join(err, fmt.Errorf("a range is not whole: %+v", r))
			}
		}
		return err
	})
	return placement
}
