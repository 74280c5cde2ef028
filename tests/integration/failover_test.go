//go:build unix

package integration

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/cluster"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/tests/integration/harness"
)

func TestARollingRestartFailsNoCall(t *testing.T) {
	t.Parallel()
	tc := startFaultCluster(t, harness.Config{})
	l := tc.startLoad(t, tc.newWriter(t))
	for _, h := range tc.nodes.Hosts {
		require.NoError(t, h.Processes().Stop())
		require.NotContains(t, string(h.Process(harness.Storage).Log()), "before every range was handed over")
		members, err := tc.Members(t.Context())
		require.NoError(t, err)
		listed := slices.ContainsFunc(members, func(m api.Member) bool { return m.NodeID == h.Name })
		require.False(t, listed, "%s is still a member after a clean stop", h.Name)
		require.NoError(t, tc.nodes.Start(t.Context()))
		l.awaitProgress()
	}
	l.check()
	require.NoError(t, l.failed)
}

func TestFeedsServeAndFailOverWithControlDown(t *testing.T) {
	t.Parallel()
	flags := map[harness.Service][]string{harness.Control: {"--snapshot-entries", "4"}}
	tc := startFaultCluster(t, harness.Config{Flags: flags})
	feed := tc.newWriter(t)
	l := tc.startLoad(t, feed)
	owner := tc.nodes.Host(tc.awaitReplicated(t, feed).Owner)
	tc.nodes.Processes(harness.Control).Kill()

	owner.Processes(harness.Storage).Kill()
	l.awaitProgress()
	require.NoError(t, owner.Processes(harness.Storage).Start())
	answer := httpPost(t, tc.endpoints[0]+api.RouteWCL, strings.NewReader(`{"script":"CREATE DOMAIN later"}`))
	require.Equal(t, http.StatusServiceUnavailable, answer.status)
	require.Contains(t, string(answer.body), api.ControlUnavailable)

	// The restarted node must find its peers by itself, for it now makes the majority.
	tc.nodes.Hosts[(slices.Index(tc.nodes.Hosts, owner)+1)%harness.Voters].Processes(harness.Storage).Kill()
	l.awaitProgress()
	require.NoError(t, tc.nodes.Start(t.Context()))
	tc.wcl(t, "DESCRIBE WRITER %s; CREATE DOMAIN later", feed)
	l.check()
}

func TestNodesMayComeBackOnNewAddresses(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	tc, stop, err := startInProcess(dir, nil)
	require.NoError(t, err)
	feed := tc.newFeed(t)
	tc.put(t, feed, content("k", "before"))
	require.NoError(t, stop())

	moved, stop, err := startInProcess(dir, nil)
	require.NoError(t, err)
	defer func() { require.NoError(t, stop()) }()
	moved.put(t, feed, content("k", "after"))
	require.Equal(t, "before after", payloads(moved.readAll(t, feed)))
	replicas := moved.awaitReplicated(t, feed).Replicas
	require.Equal(t, []string{"node-1", "node-2", "node-3"}, slices.Sorted(slices.Values(replicas)))
}

func TestAWrongClockDoesNotDragIngestTimes(t *testing.T) {
	t.Parallel()
	var offset atomic.Int64
	offset.Store(int64(time.Hour))
	tc := startCluster(t, func(n int, s *cluster.Services) {
		if n == 1 {
			s.Storage.WallClock = func() time.Time { return time.Now().Add(time.Duration(offset.Load())) }
		}
	})
	var feed string
	eventually(t, func() error {
		feed = tc.newFeed(t)
		if tc.awaitReplicated(t, feed).Owner != "node-1" {
			return errors.New("no Feed is owned by the node with the wrong clock")
		}
		return nil
	})
	for n, jump := range []time.Duration{time.Hour, -time.Hour, 24 * time.Hour} {
		offset.Store(int64(jump))
		tc.put(t, feed, content("k", fmt.Sprint(n)))
	}
	var last api.Nanos
	for _, record := range tc.readAll(t, feed) {
		require.Greater(t, record.IngestTime, last)
		last = record.IngestTime
		require.WithinDuration(t, time.Now(), time.Unix(0, int64(last)), 10*time.Minute)
	}
}
