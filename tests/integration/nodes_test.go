package integration

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/cluster"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage"
)

// runFourthNode runs one more storage node beside the first, on a spare port of its block.
func runFourthNode(t *testing.T, first storage.Config, dir string) (stop func()) {
	t.Helper()
	host, port, _ := net.SplitHostPort(first.Listen)
	number, err := strconv.Atoi(port)
	require.NoError(t, err)
	cfg := first
	cfg.Name = "node-4"
	cfg.Dir = dir
	cfg.FailureDomain = "annex"
	cfg.Log = slog.New(slog.DiscardHandler)
	cfg.Listen = fmt.Sprintf("%s:%d", host, number+80)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- storage.Run(ctx, cfg) }()
	stop = sync.OnceFunc(func() { cancel(); require.NoError(t, <-ended) })
	t.Cleanup(stop)
	return stop
}

func (tc testCluster) awaitNode(t *testing.T, name string, holds func(api.StorageNode) bool) (node api.StorageNode) {
	t.Helper()
	eventually(t, func() error {
		nodes, err := tc.StorageNodes(t.Context())
		if at := slices.IndexFunc(nodes, func(n api.StorageNode) bool { return n.Node == name }); at >= 0 {
			node = nodes[at]
		}
		return errors.Join(err, errUnless(node.Node == name && holds(node), "the nodes are %+v", nodes))
	})
	return node
}

func TestANodeIsDrainedRetiredAndReplaced(t *testing.T) {
	t.Parallel()
	var first storage.Config
	tc := startCluster(t, func(n int, s *cluster.Services) {
		if n == 1 {
			first = s.Storage
		}
	})
	ctx := t.Context()
	feed := tc.newFeed(t)
	want := tc.putNumbered(t, feed, 0, 8)
	tc.wcl(t, "SPLIT FEED %s", feed)
	want = append(want, tc.putNumbered(t, feed, 8, 8)...)
	safe := func() bool {
		answer := httpGet(t, tc.endpoints[0]+api.RouteNodeMetrics).body
		return decodeJSON[api.NodeMetrics](t, answer).Storage.SafeToRemove
	}

	require.ErrorIs(t, tc.UndrainStorageNode(ctx, "node-1"), api.NotFound)
	require.Contains(t, tc.wwctl(t, "", "node", "drain", "node-1", "--wait", "1ms").stderr, "too few others")
	drain, err := tc.InspectDrain(ctx, "node-1")
	require.NoError(t, err)
	require.False(t, drain.ReadyToRetire || drain.SafeToRemove || safe())
	require.Equal(t, []api.Exclusion{api.NodeDraining}, drain.StoragePool[0].Exclusions)
	require.ErrorIs(t, tc.RetireStorageNode(ctx, "node-1"), api.NotAllowed)

	stop := runFourthNode(t, first, t.TempDir())
	require.Contains(t, tc.wwctl(t, "", "node", "drain", "node-1", "--wait", "90s").ok(t), "ready to retire")
	placement := tc.placement(t, feed)
	for _, rng := range slices.Concat(placement.RangeAssignments, placement.EndedRanges) {
		require.ElementsMatch(t, []string{"node-2", "node-3", "node-4"}, rng.Replicas)
	}
	require.Len(t, placement.EndedRanges, 1)
	eventually(t, func() error {
		row := must(tc.FeedDemand(ctx))(t).Feeds[0]
		return errUnless(row.MovedRecords == 16 && row.MovedBytes == placement.RetainedBytes, "its demand is %+v", row)
	})
	eventually(t, func() error { return errUnless(safe(), "node-1 is not safe to remove") })

	tc.wcl(t, "REPORT STORAGE NODE node-4 CAPACITY network_mbps = 25000, cpu_cores = 999")
	members, err := tc.Members(ctx)
	require.NoError(t, err)
	require.Equal(t, "annex", members[3].Resources.FailureDomain)
	require.Equal(t, 25000, members[3].Resources.NetworkMbps)
	require.Equal(t, members[0].Resources.CPUCores, members[3].Resources.CPUCores)

	require.Regexp(t, "node-4 +true .* annex", tc.wwctl(t, "", "node", "list").ok(t))
	tc.wwctl(t, "", "node", "undrain", "node-1").ok(t)
	tc.wwctl(t, "", "node", "drain", "node-4", "--wait", "90s").ok(t)
	require.Contains(t, tc.wwctl(t, "", "recover", "--all", "--confirm").ok(t), "needs no recovery")
	tc.wwctl(t, "", "node", "retire", "node-4").ok(t)
	require.Equal(t, strings.Join(want, " "), payloads(tc.readAll(t, feed)))

	// It tries to register once a second, as often as it sends a heartbeat.
	var beats []api.Nanos
	retired := tc.awaitNode(t, "node-4", func(n api.StorageNode) bool {
		require.Contains(t, n.Exclusions, api.NodeRetired)
		if last := len(beats) - 1; last < 0 || n.CapacityReportedAt.Time().Sub(beats[last].Time()).Seconds() > 0.9 {
			beats = append(beats, *n.CapacityReportedAt)
		}
		return len(beats) > 2
	})
	tc.wwctl(t, "", "node", "register", "node-4", retired.Endpoint).ok(t)
	tc.awaitNode(t, "node-4", func(n api.StorageNode) bool { return n.Eligible })

	tc.wwctl(t, "", "node", "drain", "node-4", "--wait", "90s").ok(t)
	require.NoError(t, tc.RetireStorageNode(ctx, "node-4"))
	stop()
	runFourthNode(t, first, t.TempDir())
	tc.awaitNode(t, "node-4", func(n api.StorageNode) bool { return n.Eligible })
}
