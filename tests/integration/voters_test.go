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

// operated is a Riverbed in this process whose nodes stop and start one by one.
type operated struct {
	bed
	t     *testing.T
	cfg   cluster.Config
	stops [cluster.Nodes + 1]func() error
}

func newOperated(t *testing.T, adjust ...func(*cluster.Config)) *operated {
	port, hold, err := proctest.ReserveBlock()
	require.NoError(t, err)
	t.Cleanup(func() { _ = hold.Close() })
	o := &operated{t: t, cfg: cluster.Config{Dir: t.TempDir(), Port: port, Log: slog.New(slog.DiscardHandler)}}
	for _, change := range adjust {
		change(&o.cfg)
	}
	t.Cleanup(func() {
		for _, stop := range o.stops {
			if stop != nil {
				assert.NoError(t, stop())
			}
		}
	})
	var starting errgroup.Group
	for n := 1; n <= cluster.Nodes; n++ {
		starting.Go(func() error { return o.start(n, firstSecret) })
	}
	require.NoError(t, starting.Wait())
	o.bed, err = connect(o.cfg.Endpoints())
	require.NoError(t, err)
	t.Cleanup(o.Close)
	return o
}

// start returns once each of the node's services is ready, as the runbooks ask.
func (o *operated) start(n int, secret string, accepted ...string) error {
	identity, err := mesh.FromSecret(secret, accepted...)
	if err != nil {
		return err
	}
	cfg, ready := o.cfg, make(chan struct{}, 2)
	cfg.Only, cfg.Tune = n, func(n int, s *cluster.Services) {
		if o.cfg.Tune != nil {
			o.cfg.Tune(n, s)
		}
		for _, service := range []*process.Config{&s.Control.Config, &s.Storage.Config, &s.Index.Config, &s.Pipes.Config, &s.Gateway.Config} {
			service.Identity = identity
		}
		s.Control.Ready, s.Storage.Ready = func() { ready <- struct{}{} }, func() { ready <- struct{}{} }
	}
	ctx, cancel := context.WithTimeout(o.t.Context(), longWait)
	defer cancel()
	o.stops[n], err = cluster.Start(ctx, cfg)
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
func (o *operated) startVoter(n, place int, dir string) (stop func()) {
	identity, err := mesh.FromSecret(firstSecret)
	require.NoError(o.t, err)
	voter := func(n, place int) process.Voter {
		return process.Voter{Name: fmt.Sprint("node-", n), Host: "127.0.0.1", Port: o.cfg.Port + 10*place + 1}
	}
	cfg := control.Config{Dir: filepath.Join(o.cfg.Dir, dir), Config: process.Config{
		Name: voter(n, place).Name, Identity: identity, Log: o.cfg.Log, Voters: []process.Voter{voter(1, 1), voter(2, 2), voter(3, 3), voter(n, place)},
	}}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(o.t, control.Run(ctx, cfg)) })
	stop = func() { cancel(); running.Wait() }
	o.t.Cleanup(stop)
	return stop
}

// awaitVoters waits for the group to be just these, each running and voting.
func (o *operated) awaitVoters(want ...string) {
	o.t.Helper()
	eventually(o.t, func() error {
		voters, err := o.Voters(o.t.Context())
		if !slices.EqualFunc(voters, want, func(v api.Voter, name string) bool { return v.Name == name && v.Running && v.Votes }) {
			return fmt.Errorf("the voters are %+v: %w", voters, err)
		}
		return nil
	})
}

func TestVotersAreAddedReplacedAndRemovedWithoutRestartingTheOthers(t *testing.T) {
	t.Parallel()
	o := newOperated(t)
	_, err := o.RemoveVoter(t.Context(), "node-3")
	require.ErrorContains(t, err, "stop it first")

	stop4, stop5 := o.startVoter(4, 4, "four"), o.startVoter(5, 5, "five")
	o.awaitVoters("node-1", "node-2", "node-3", "node-4", "node-5")
	status, err := o.ControlStatus(t.Context())
	require.NoError(t, err)
	require.Equal(t, []int{1, 2, 3, 4, 5}, status.Membership)

	// The fifth comes back empty on another address, and is needed for a majority.
	stop5()
	stop5 = o.startVoter(5, 6, "five-again")
	eventually(t, func() error {
		if voters, _ := o.Voters(t.Context()); len(voters) != 5 || !voters[4].Votes || !strings.HasSuffix(voters[4].Addr, fmt.Sprint(o.cfg.Port+61)) {
			return fmt.Errorf("the voters are %+v", voters)
		}
		return nil
	})
	sample := api.ScalingSample{Pressure: 1, Policy: api.ScalingPolicy{MinNodes: 3, MaxNodes: 9, ScaleOutThreshold: 1, ScaleOutSamples: 2, ScaleInSamples: 1}}
	advice, err := o.RecommendScaling(t.Context(), sample)
	require.NoError(t, err)
	require.Equal(t, api.ScaleHold, advice.Decision.Action)
	lost := min(status.LeaderID, 3)
	stop4()
	require.NoError(t, o.stops[lost]())
	o.wcl(t, "CREATE DOMAIN withouttwo")
	advice, err = o.RecommendScaling(t.Context(), sample)
	require.NoError(t, err)
	require.Equal(t, api.ScaleOut, advice.Decision.Action, "the counters must outlast the leader")

	require.NoError(t, o.start(lost, firstSecret))
	stop5()
	o.wwctl(t, "", "cluster", "remove-voter", "node-4").ok(t)
	o.wcl(t, "REMOVE CONTROL VOTER node-5; REMOVE CONTROL VOTER node-5")
	o.awaitVoters("node-1", "node-2", "node-3")
}

func TestTheClusterSecretChangesWithoutFailingACall(t *testing.T) {
	t.Parallel()
	o := newOperated(t)
	l := o.startLoad(t, o.newWriter(t))
	for _, secrets := range [][]string{{firstSecret, secondSecret}, {secondSecret, firstSecret}, {secondSecret}} {
		for n := 1; n <= cluster.Nodes; n++ {
			require.NoError(t, o.stops[n]())
			require.NoError(t, o.start(n, secrets[0], secrets[1:]...))
		}
		o.newFeed(t)
	}
	l.check()
	require.NoError(t, l.failed)
}

func TestRecommendationsCountSamplesFromEveryGateway(t *testing.T) {
	b := manyRanges(t)
	const body = `{"policy": {"min_nodes": 3, "max_nodes": 5, "scale_out_threshold": 0.75, "scale_in_threshold": 0.2,
		"scale_out_samples": 3, "scale_in_samples": 2, "cooldown_samples": 1}, "pressure": 0.9, "removable_nodes": 0}`
	send := func(gateway int, replacements ...string) response {
		return raw(t, http.MethodPost, b.endpoints[gateway]+api.RouteRecommend, strings.NewReader(strings.NewReplacer(replacements...).Replace(body)))
	}
	require.Contains(t, b.wwctl(t, "", "cluster", "recommend", "--pressure", "0.5").ok(t), "between the thresholds")
	for _, wrong := range [][]string{
		{"0.9", "-1"}, {"0.9", "null"}, {"0.9", `"high"`}, {`"min_nodes": 3`, `"min_nodes": 2`}, {`"max_nodes": 5`, `"max_nodes": 2`},
		{"0.2", "0.75"}, {`"scale_in_samples": 2`, `"scale_in_samples": 0`}, {"cooldown_samples", "x"}, {"removable_nodes", "x"}, {body, "null"},
	} {
		require.Equal(t, http.StatusBadRequest, send(0, wrong...).status, wrong)
	}
	var got []string
	for _, gateway := range []int{0, 1, 2, 0} {
		got = append(got, gjson.GetBytes(send(gateway).body, "[current_nodes,decision.action,decision.target_nodes]").Raw)
	}
	require.Equal(t, []string{`[3,"hold"]`, `[3,"hold"]`, `[3,"scale_out",4]`, `[3,"hold"]`}, got)
}
