package integration

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/dev/cluster"
	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control"
)

const firstSecret, secondSecret = "the secret that the Riverbed starts with", "the secret that takes its place"

// restartableCluster is a Riverbed in this process whose nodes stop and start one by one.
type restartableCluster struct {
	testCluster
	t     *testing.T
	cfg   cluster.Config
	stops [cluster.Nodes + 1]func() error
}

func startRestartableCluster(t *testing.T, adjust ...func(*cluster.Config)) *restartableCluster {
	port, hold, err := proctest.ReserveBlock()
	require.NoError(t, err)
	t.Cleanup(func() { _ = hold.Close() })
	cfg := cluster.Config{Dir: t.TempDir(), Port: port, Log: slog.New(slog.DiscardHandler)}
	tc := &restartableCluster{t: t, cfg: cfg}
	for _, change := range adjust {
		change(&tc.cfg)
	}
	t.Cleanup(func() {
		for _, stop := range tc.stops {
			if stop != nil {
				assert.NoError(t, stop())
			}
		}
	})
	var starting errgroup.Group
	for n := 1; n <= cluster.Nodes; n++ {
		starting.Go(func() error { return tc.start(n, firstSecret) })
	}
	require.NoError(t, starting.Wait())
	tc.testCluster, err = connect(tc.cfg.Endpoints())
	require.NoError(t, err)
	t.Cleanup(tc.Close)
	return tc
}

// start returns once each of the node's services is ready, as the runbooks ask.
func (tc *restartableCluster) start(n int, secret string, accepted ...string) error {
	identity, err := mesh.FromSecret(secret, accepted...)
	if err != nil {
		return err
	}
	cfg := tc.cfg
	ready := make(chan struct{}, 2)
	cfg.Only, cfg.Tune = n, func(n int, s *cluster.Services) {
		if tc.cfg.Tune != nil {
			tc.cfg.Tune(n, s)
		}
		for _, service := range []*process.Config{
			&s.Control.Config, &s.Storage.Config, &s.Index.Config, &s.Pipes.Config, &s.Gateway.Config,
		} {
			service.Identity = identity
		}
		s.Control.Ready = func() { ready <- struct{}{} }
		s.Storage.Ready = func() { ready <- struct{}{} }
	}
	ctx, cancel := context.WithTimeout(tc.t.Context(), longWait)
	defer cancel()
	tc.stops[n], err = cluster.Start(ctx, cfg)
	for waiting := cap(ready); waiting > 0 && err == nil; waiting-- {
		select {
		case <-ready:
		case <-ctx.Done():
			err = fmt.Errorf("node %d is not ready: %w", n, ctx.Err())
		}
	}
	return err
}

// startVoter runs voter n at a place of its own. Only it is told of itself.
func (tc *restartableCluster) startVoter(n, place int, dir string) (stop func()) {
	identity, err := mesh.FromSecret(firstSecret)
	require.NoError(tc.t, err)
	voter := func(n, place int) process.Voter {
		return process.Voter{Name: fmt.Sprint("node-", n), Host: "127.0.0.1", Port: tc.cfg.Port + 10*place + 1}
	}
	cfg := control.Config{Dir: filepath.Join(tc.cfg.Dir, dir), Config: process.Config{
		Name:     voter(n, place).Name,
		Identity: identity,
		Log:      tc.cfg.Log,
		Voters:   []process.Voter{voter(1, 1), voter(2, 2), voter(3, 3), voter(n, place)},
	}}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(tc.t, control.Run(ctx, cfg)) })
	stop = func() { cancel(); running.Wait() }
	tc.t.Cleanup(stop)
	return stop
}

// awaitVoters waits for the group to be just these, each running and voting.
func (tc *restartableCluster) awaitVoters(want ...string) {
	tc.t.Helper()
	eventually(tc.t, func() error {
		voters, err := tc.Voters(tc.t.Context())
		isVoting := func(v api.Voter, name string) bool { return v.Name == name && v.Running && v.Votes }
		if !slices.EqualFunc(voters, want, isVoting) {
			return fmt.Errorf("the voters are %+v: %w", voters, err)
		}
		return nil
	})
}

func TestVotersAreAddedReplacedAndRemovedWithoutRestartingTheOthers(t *testing.T) {
	t.Parallel()
	tc := startRestartableCluster(t)
	_, err := tc.RemoveVoter(t.Context(), "node-3")
	require.ErrorContains(t, err, "stop it first")

	stop4 := tc.startVoter(4, 4, "four")
	stop5 := tc.startVoter(5, 5, "five")
	tc.awaitVoters("node-1", "node-2", "node-3", "node-4", "node-5")
	status, err := tc.ControlStatus(t.Context())
	require.NoError(t, err)
	require.Equal(t, []int{1, 2, 3, 4, 5}, status.Membership)

	// The fifth comes back empty on another address, and is needed for a majority.
	stop5()
	stop5 = tc.startVoter(5, 6, "five-again")
	eventually(t, func() error {
		voters, _ := tc.Voters(t.Context())
		newPort := fmt.Sprint(tc.cfg.Port + 61)
		if len(voters) != 5 || !voters[4].Votes || !strings.HasSuffix(voters[4].Addr, newPort) {
			return fmt.Errorf("the voters are %+v", voters)
		}
		return nil
	})
	sample := api.ScalingSample{Pressure: 1, Policy: api.ScalingPolicy{
		MinNodes: 3, MaxNodes: 9, ScaleOutThreshold: 1, ScaleOutSamples: 2, ScaleInSamples: 1,
	}}
	advice, err := tc.RecommendScaling(t.Context(), sample)
	require.NoError(t, err)
	require.Equal(t, api.ScaleHold, advice.Decision.Action)
	lost := min(status.LeaderID, 3)
	stop4()
	require.NoError(t, tc.stops[lost]())
	tc.wcl(t, "CREATE DOMAIN withouttwo")
	advice, err = tc.RecommendScaling(t.Context(), sample)
	require.NoError(t, err)
	require.Equal(t, api.ScaleOut, advice.Decision.Action, "the counters must outlast the leader")

	require.NoError(t, tc.start(lost, firstSecret))
	stop5()
	tc.wwctl(t, "", "cluster", "remove-voter", "node-4").ok(t)
	tc.wcl(t, "REMOVE CONTROL VOTER node-5; REMOVE CONTROL VOTER node-5")
	tc.awaitVoters("node-1", "node-2", "node-3")
}

func TestTheClusterSecretChangesWithoutFailingACall(t *testing.T) {
	t.Parallel()
	tc := startRestartableCluster(t)
	l := tc.startLoad(t, tc.newWriter(t))
	for _, secrets := range [][]string{{firstSecret, secondSecret}, {secondSecret, firstSecret}, {secondSecret}} {
		for n := 1; n <= cluster.Nodes; n++ {
			require.NoError(t, tc.stops[n]())
			require.NoError(t, tc.start(n, secrets[0], secrets[1:]...))
		}
		tc.newFeed(t)
	}
	l.check()
	require.NoError(t, l.failed)
}

func TestRecommendationsCountSamplesFromEveryGateway(t *testing.T) {
	tc := manyRanges(t)
	const body = `{"policy": {"min_nodes": 3, "max_nodes": 5, "scale_out_threshold": 0.75, "scale_in_threshold": 0.2,
		"scale_out_samples": 3, "scale_in_samples": 2, "cooldown_samples": 1}, "pressure": 0.9, "removable_nodes": 0}`
	send := func(gateway int, replacements ...string) response {
		changed := strings.NewReplacer(replacements...).Replace(body)
		return httpPost(t, tc.endpoints[gateway]+api.RouteRecommend, strings.NewReader(changed))
	}
	require.Contains(t, tc.wwctl(t, "", "cluster", "recommend", "--pressure", "0.5").ok(t), "between the thresholds")
	// Package api tests each rule. These fail in decoding, on a missing field, and on a bound.
	for _, wrong := range [][]string{{"0.9", `"high"`}, {"0.9", "null"}, {"0.9", "-1"}} {
		require.Equal(t, http.StatusBadRequest, send(0, wrong...).status, wrong)
	}
	var got []string
	for _, gateway := range []int{0, 1, 2, 0} {
		advice := gjson.GetBytes(send(gateway).body, "[current_nodes,decision.action,decision.target_nodes]").Raw
		got = append(got, advice)
	}
	require.Equal(t, []string{`[3,"hold"]`, `[3,"hold"]`, `[3,"scale_out",4]`, `[3,"hold"]`}, got)
}
