package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

var build = sync.OnceValue(func() error { return proctest.Build(scratch, "whitewater") })

// The race detector sees nothing of other processes, so -short leaves out the tests that run them.
func serverBinary(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("runs real processes")
	}
	require.NoError(t, build())
	return proctest.Binary(scratch, "whitewater")
}

// showLogsOnFailure prints the end of each process's log if the test fails.
func showLogsOnFailure(t *testing.T, processes ...*proctest.Process) {
	t.Cleanup(func() {
		for _, p := range processes {
			if text, _ := os.ReadFile(p.LogPath); t.Failed() {
				t.Logf("%s:\n%s", filepath.Base(p.LogPath), text[max(len(text)-6000, 0):])
			}
		}
	})
}

// startProcessCluster starts three `whitewater dev --node N` processes.
func startProcessCluster(t *testing.T) (testCluster, *proctest.Cluster) {
	t.Helper()
	nodes, err := proctest.NewCluster(serverBinary(t), t.TempDir())
	require.NoError(t, err)
	showLogsOnFailure(t, nodes.Nodes...)
	t.Cleanup(nodes.Close)
	require.NoError(t, nodes.Start(t.Context()))
	tc, err := connect(nodes.Endpoints)
	require.NoError(t, err)
	t.Cleanup(tc.Close)
	return tc, nodes
}

func TestLinesSurviveKillingEveryNode(t *testing.T) {
	tc, nodes := startProcessCluster(t)
	feed := tc.newWriter(t)
	var lines strings.Builder
	for n := range 100_000 {
		fmt.Fprintf(&lines, `{"customer":%d,"n":%d}`+"\n", n%1000, n)
	}
	tc.wwctl(t, lines.String(), "write", "--feed", feed, "--lines", "--key-field", "customer").ok(t)
	last := api.WriterAppend{RequestID: uuid.New(), Writer: feed, SessionEpoch: 1, Content: content("k", "last")}
	before, err := tc.Append(t.Context(), last)
	require.NoError(t, err)
	want := lines.String() + "last\n"
	require.True(t, want == tc.wwctl(t, "", "read", "--feed", feed, "--all", "--payload-only").ok(t))

	for _, node := range nodes.Nodes {
		node.Kill()
	}
	require.NoError(t, nodes.Start(t.Context()))

	after, err := tc.Append(t.Context(), last)
	require.NoError(t, err)
	require.True(t, after.Deduplicated)
	require.Equal(t, before.Cursor, after.Cursor)
	require.True(t, want == tc.wwctl(t, "", "read", "--feed", feed, "--limit", "200000", "--payload-only").ok(t))
	for _, node := range nodes.Nodes {
		require.NoError(t, node.Stop())
	}
}

func TestOneNodeMayDieButNotTwo(t *testing.T) {
	t.Parallel()
	tc, nodes := startProcessCluster(t)
	feed := tc.newFeed(t)
	p := tc.newProducer(t, client.ProducerConfig{Feed: feed})
	for i, node := range nodes.Nodes {
		require.NoError(t, nodes.Start(t.Context()))
		node.Kill()
		require.NoError(t, sendNumbered(t.Context(), p, 0, 100, false))
		require.Len(t, tc.readAll(t, feed), 100*(i+1))
	}
	tc.put(t, tc.newFeed(t), content("k", "a Feed made while a node is down"))

	nodes.Nodes[1].Kill()
	pending, err := p.Send(t.Context(), numbered(0))
	require.NoError(t, err)
	lone := api.FeedAppend{RequestID: uuid.New(), Feed: feed, WriterSessionID: uuid.New(), Content: content("k", "v")}
	answer := httpPost(t, tc.endpoints[0]+api.RouteFeedAppend, jsonOf(t, lone)).status
	require.Equal(t, http.StatusServiceUnavailable, answer)
	require.EqualValues(t, 299, p.LastAcknowledgedOffset())

	require.NoError(t, nodes.Start(t.Context()))
	_, err = pending.Wait(t.Context())
	require.NoError(t, err)
}

func TestDevNamesTheBusyPortOrLockedDirectory(t *testing.T) {
	_, nodes := startProcessCluster(t)
	dev := func(dir string, port int) string {
		ctx, cancel := context.WithTimeout(t.Context(), longWait)
		defer cancel()
		cmd := exec.CommandContext(ctx, serverBinary(t), "dev", "--dir", dir, "--port", strconv.Itoa(port))
		output, err := cmd.CombinedOutput()
		require.Error(t, err)
		return string(output)
	}
	require.Contains(t, dev(t.TempDir(), nodes.Port), fmt.Sprintf("127.0.0.1:%d is already in use", nodes.Port))

	port, hold, err := proctest.ReserveBlock()
	require.NoError(t, err)
	defer hold.Close()
	require.Contains(t, dev(nodes.Dir, port), "is locked by another process")

	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port+22))
	require.NoError(t, err)
	defer listener.Close()
	require.Contains(t, dev(t.TempDir(), port), "is needed for the bus")
}

// serviceCluster is a Riverbed whose services are each a process.
type serviceCluster struct {
	testCluster
	control, storage []*proctest.Process
	gateway          *proctest.Process
	dir              string
	port             int
	// start runs one more service.
	start func(service, name string, flags ...string) *proctest.Process
}

const serviceSecret = "a secret that only this test knows"

func startServiceCluster(t *testing.T) serviceCluster {
	t.Helper()
	port, hold, err := proctest.ReserveBlock()
	require.NoError(t, err)
	tc := serviceCluster{dir: t.TempDir(), port: port}
	t.Cleanup(func() { _ = hold.Close() })
	voters := fmt.Sprintf("c0=127.0.0.1:%d,c1=localhost:%d,c2=127.0.0.1:%d", port+10, port+20, port+30)
	tc.start = func(service, name string, flags ...string) *proctest.Process {
		p := &proctest.Process{LogPath: filepath.Join(tc.dir, name+".log"), Argv: append([]string{
			serverBinary(t), service, "--node-id", name, "--control-nodes", voters,
			"--cluster-secret", serviceSecret,
		}, flags...)}
		showLogsOnFailure(t, p)
		require.NoError(t, p.Start())
		t.Cleanup(p.Kill)
		return p
	}
	for n := range 3 {
		control := fmt.Sprint("c", n)
		storage := fmt.Sprint("s", n)
		tc.control = append(tc.control, tc.start("control", control, "--data-dir", filepath.Join(tc.dir, control)))
		dir := filepath.Join(tc.dir, storage)
		addr := fmt.Sprint("127.0.0.1:", port+40+n)
		tc.storage = append(tc.storage, tc.start("storage", storage, "--data-dir", dir, "--bind-addr", addr))
	}
	addr := fmt.Sprint("127.0.0.1:", port)
	tc.gateway = tc.start("gateway", "g0", "--bind-addr", addr, "--admin-api-key", api.DevelopmentKey)
	require.NoError(t, proctest.AwaitHealthy(t.Context(), "http://"+addr))
	tc.testCluster, err = connect([]string{"http://" + addr})
	require.NoError(t, err)
	t.Cleanup(tc.Close)
	return tc
}

func TestEachServiceRunsAlone(t *testing.T) {
	tc := startServiceCluster(t)
	feed := tc.newFeed(t)
	tc.put(t, feed, content("k", "v"))
	require.Equal(t, "v", payloads(tc.readAll(t, feed)))
	// Two storage nodes are enough to serve, so only the owner is sure to be up.
	owner := must(tc.Placement(t.Context(), feed))(t).Owner
	requireOnlyHTTP2(t, fmt.Sprint("127.0.0.1:", tc.port+40+must(strconv.Atoi(strings.TrimPrefix(owner, "s")))(t)))
	for _, p := range append(append(tc.storage, tc.gateway), tc.control...) {
		require.NoError(t, p.Stop())
	}
}

// requireOnlyHTTP2 calls a storage node with net/http's own client, and a member's certificate.
func requireOnlyHTTP2(t *testing.T, addr string) {
	t.Helper()
	identity, err := mesh.FromSecret(serviceSecret)
	require.NoError(t, err)
	post := func(transport *http.Transport) (*http.Response, error) {
		t.Cleanup(transport.CloseIdleConnections)
		url := "https://" + addr + string(storagerpc.StoreHolding)
		return (&http.Client{Transport: transport}).Post(url, api.MediaJSON, strings.NewReader("{}"))
	}
	response, err := post(&http.Transport{TLSClientConfig: identity.TLS(), ForceAttemptHTTP2: true})
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, "h2", response.TLS.NegotiatedProtocol)
	var answer struct{ Value api.Holding }
	require.NoError(t, json.NewDecoder(response.Body).Decode(&answer))
	require.Positive(t, answer.Value.StreamCount)

	_, err = post(&http.Transport{TLSClientConfig: identity.TLS("http/1.1")}) //nolint:bodyclose // there is none
	require.ErrorContains(t, err, "tls:")
}
