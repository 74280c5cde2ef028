//go:build unix

package containers

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// whitewater runs `whitewater cluster` on the project, and returns all that it prints.
func (p *project) whitewater(args ...string) (string, error) {
	binary := filepath.Join(scratch, runtime.GOOS, "whitewater")
	argv := append([]string{"cluster", "--file", p.File, "--project", p.Project}, args...)
	cmd := exec.CommandContext(p.t.Context(), binary, argv...)
	cmd.Env = append(os.Environ(), p.Env...)
	output, err := cmd.CombinedOutput()
	return string(bytes.TrimSpace(output)), err
}

func (p *project) ok(args ...string) string {
	p.t.Helper()
	output, err := p.whitewater(args...)
	require.NoError(p.t, err, output)
	return output
}

func (p *project) awaitSize(service string, n int) {
	p.t.Helper()
	eventually(p.t, func() error {
		if names := p.containers(service); len(names) != n {
			return fmt.Errorf("%s has the containers %v", service, names)
		}
		return nil
	})
}

func (p *project) awaitLog(container, pattern string) {
	p.t.Helper()
	eventually(p.t, func() error {
		logs, err := exec.Command("docker", "logs", container).CombinedOutput()
		require.NoError(p.t, err)
		if !regexp.MustCompile(pattern).Match(logs) {
			return fmt.Errorf("%s has not logged %s", container, pattern)
		}
		return nil
	})
}

func awaitStorage(t *testing.T, c *client.Client, wanted func([]api.StorageNode) bool) {
	t.Helper()
	eventually(t, func() error {
		nodes, err := c.StorageNodes(t.Context())
		require.NoError(t, err)
		if !wanted(nodes) {
			return fmt.Errorf("the storage nodes are %+v", nodes)
		}
		return nil
	})
}

// The load is tiny, and so are the capacities. CPU is made not to count, since it
// depends on what else the machine is doing.
var shortTimers = []string{
	"--services=storage,gateway", "--sample-interval=1s",
	"--scale-out-after=2s", "--scale-in-after=2s", "--cooldown=1s",
	"--storage-max-nodes=4", "--storage-bytes-per-second=1000", "--storage-cores=1000",
	"--gateway-min-nodes=1", "--gateway-max-nodes=2", "--gateway-requests-per-second=1", "--gateway-cores=1000",
}

// autoscaler starts one with short timers, and returns its container.
func (p *project) autoscaler(name string, flags ...string) string {
	p.t.Helper()
	container := p.Project + "-" + name
	run := []string{"run", "--detach", "--no-deps", "--name", container, "autoscaler", "autoscaler"}
	p.compose(slices.Concat(run, shortTimers, flags)...)
	return container
}

func TestTheClusterScalesWithItsLoad(t *testing.T) {
	p := newProject(t, "cluster", "deploy/compose/compose.cluster.yml",
		"WHITEWATER_IMAGE="+image(later), "WHITEWATER_ADMIN_API_KEY="+adminKey, "FINNSTREAM_ADMIN_API_KEY=")
	_, endpoint, _ := strings.Cut(p.ok("up", "3", "--gateways", "1"), "WHITEWATER_ENDPOINTS=")
	c, err := client.New(client.Config{Endpoints: []string{endpoint}, APIKey: adminKey})
	require.NoError(t, err)
	defer c.Close()
	first := p.containers("storage")
	refusal, err := p.whitewater("up", "3")
	require.Error(t, err)
	require.Contains(t, refusal, "is there already")
	p.step("up")

	// Were this not a dry run, it would add a storage node at its first sample.
	dryRun := p.autoscaler("rehearsal", "--dry-run", "--storage-min-nodes=4")
	// Stores that are defined now have copies on the index node that will go.
	p.ok("scale", "4", "--service", "index")
	p.awaitLog(dryRun, `(?s)msg="would add".*msg="would add"`)
	p.docker("rm", "--force", dryRun)
	require.Equal(t, first, p.containers("storage"))
	p.step("an index node was added, and a dry run changed nothing")

	// The services know the voters by one DNS name. Those that were connected to this
	// voter find another through it, and so do the ones that start now.
	l := startLoad(t, c)
	environment := p.docker("inspect", "--format", "{{.Config.Env}}", first[0])
	require.Contains(t, environment, "WHITEWATER_CONTROL_NODES=control:7100")
	voter := p.containers("control-1")[0]
	p.docker("stop", voter)
	autoscaler := p.autoscaler("autoscaler")
	awaitStorage(t, c, func(nodes []api.StorageNode) bool {
		return len(nodes) == 4 && !slices.ContainsFunc(nodes, func(n api.StorageNode) bool { return n.Replicas < 5 })
	})
	p.awaitSize("gateway", 2)
	require.Contains(t, p.ok("smoke", "4"), "4 storage nodes are in service")
	p.step("a storage node and a gateway were added, and ranges have moved")
	p.docker("start", voter)

	output := p.ok("scale", "3", "--service", "index")
	require.Regexp(t, `(?s)msg=drain .*msg=remove .*is safe to remove.*msg=retire `, output)
	require.Len(t, p.containers("index"), 3)
	p.step("an index node was drained and removed")

	// A frozen node holds every removal up. Then the autoscaler is killed in the middle of one.
	p.docker("pause", first[0])
	l.end()
	p.awaitLog(autoscaler, `scaling=storage .* but the Riverbed is degraded: storage node \S+ does not answer`)
	require.Len(t, p.containers("storage"), 4)
	p.docker("unpause", first[0])
	p.awaitLog(autoscaler, `msg=drain `)
	p.docker("restart", "--time", "0", autoscaler)
	p.awaitLog(autoscaler, `(?s)is safe to remove.* is gone`)
	awaitStorage(t, c, func(nodes []api.StorageNode) bool { return len(nodes) == 3 })
	require.Equal(t, first, p.containers("storage"))
	p.awaitSize("gateway", 1)
	p.step("the storage node was drained and removed, and the gateway too")
	l.check(c)

	p.ok("down")
	require.Empty(t, p.containers(""))
}
