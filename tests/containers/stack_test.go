//go:build unix

package containers

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/dev/compose"
	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// composeStack is the stack of compose.yml.
type composeStack struct {
	*project
	endpoints []string
	// nodes lists the members of each, by the digit that ends their services' names.
	nodes map[string][]member
}

type member struct{ service, container string }

func TestTheStack(t *testing.T) {
	p := newProject(t, "stack", "compose.yml",
		"WHITEWATER_IMAGE="+image(earlier), "WHITEWATER_ADMIN_API_KEY=", "FINNSTREAM_ADMIN_API_KEY="+adminKey)
	f := composeStack{project: p, nodes: map[string][]member{}}
	port, hold, err := proctest.ReserveBlock()
	require.NoError(t, err)
	defer hold.Close()
	for n := range 3 {
		f.Env = append(f.Env, fmt.Sprintf("WHITEWATER_PORT_%d=%d", n+1, port+n))
		f.endpoints = append(f.endpoints, fmt.Sprint("http://127.0.0.1:", port+n))
	}
	f.compose("up", "--detach", "--no-build")
	for _, line := range f.inspect(`{{index .Config.Labels "com.docker.compose.service"}} {{.Name}}`) {
		service, container, _ := strings.Cut(line, " /")
		node := service[len(service)-1:]
		f.nodes[node] = append(f.nodes[node], member{service, container})
	}
	for node := range f.nodes {
		require.NoError(t, f.each(node, awaitReady))
	}
	f.step("every container is ready")

	c, err := client.New(client.Config{Endpoints: f.endpoints, APIKey: adminKey})
	require.NoError(t, err)
	defer c.Close()
	voters := f.docker("exec", f.containers("gateway-1")[0], "wwctl", "--api-key", adminKey, "cluster", "voters")
	require.Contains(t, voters, "control-3:7100")

	t.Run("passes the published scenarios", f.testConformance)

	l := startLoad(t, c)
	for _, build := range []string{later, earlier} {
		f.rollingUpgrade(build)
		f.requireBuild(c, build)
		f.step("every container runs " + build)
	}
	l.end()
	l.check(c)

	f.compose("down")
	require.Empty(t, f.containers(""))
	f.step("the stack is down")
	f.Env = append(f.Env, usualHealthChecks)
	f.compose("up", "--detach", "--no-build")
	eventually(t, func() error {
		states := f.inspect("{{.State.Health.Status}} {{.Config.User}}")
		if slices.ContainsFunc(states, func(s string) bool { return s != "healthy 65532:65532" }) {
			return fmt.Errorf("the containers are %q", states)
		}
		return nil
	})
	l.check(c)
	f.step("every container is healthy, and the data has outlasted down and up")
}

func awaitReady(m member) []string {
	return []string{"exec", m.container, "whitewater", "probe", "--wait", waitTimeout.String()}
}

// each runs a docker command for each of a node's members, all at once.
func (f composeStack) each(node string, command func(member) []string) error {
	var all errgroup.Group
	for _, m := range f.nodes[node] {
		all.Go(func() error {
			_, err := compose.Docker(f.t.Context(), command(m)...)
			return err
		})
	}
	return all.Wait()
}

// rollingUpgrade replaces the containers a node at a time, as docs/operations.md says to.
func (f composeStack) rollingUpgrade(build string) {
	f.Env = append(f.Env, "WHITEWATER_IMAGE="+image(build))
	for _, node := range []string{"1", "2", "3"} {
		up := []string{"up", "--detach", "--no-build"}
		for _, m := range f.nodes[node] {
			up = append(up, m.service)
		}
		f.compose(up...)
		require.NoError(f.t, f.each(node, awaitReady))
	}
}

func (f composeStack) requireBuild(c *client.Client, build string) {
	for _, used := range f.inspect("{{.Config.Image}}") {
		require.Equal(f.t, image(build), used)
	}
	eventually(f.t, func() error {
		members, err := c.Members(f.t.Context())
		require.NoError(f.t, err)
		if len(members) != 3 || slices.ContainsFunc(members, func(m api.Member) bool { return m.Build != build }) {
			return fmt.Errorf("the members are %+v", members)
		}
		return nil
	})
}

// testConformance plays every scenario, with containers killed and taken off the network for the chaos ones.
func (f composeStack) testConformance(t *testing.T) {
	dir := os.Getenv("WHITEWATER_CONFORMANCE_DIR")
	if dir == "" {
		t.Skip("set WHITEWATER_CONFORMANCE_DIR to the published runner and its scenarios")
	}
	mesh := f.Project + "_mesh"
	faults := map[string]func(m member) []string{
		"stop":      func(m member) []string { return []string{"stop", "--time", "0", m.container} },
		"start":     func(m member) []string { return []string{"start", m.container} },
		"restart":   func(m member) []string { return []string{"restart", "--time", "0", m.container} },
		"partition": func(m member) []string { return []string{"network", "disconnect", mesh, m.container} },
		"heal": func(m member) []string {
			return []string{"network", "connect", "--alias", m.service, mesh, m.container}
		},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/{action}/{node}", func(w http.ResponseWriter, r *http.Request) {
		if err := f.each(r.PathValue("node"), faults[r.PathValue("action")]); err != nil {
			t.Error(err)
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	hook := filepath.Join(t.TempDir(), "chaos")
	require.NoError(t, os.WriteFile(hook, fmt.Appendf(nil, chaosHook, server.URL), 0o700))

	scenarios, err := filepath.Glob(filepath.Join(dir, "scenarios", "*.json"))
	require.NoError(t, err)
	flags := []string{"--endpoints", strings.Join(f.endpoints, ","), "--api-key", adminKey, "--chaos", hook}
	runner := exec.CommandContext(t.Context(), filepath.Join(dir, "run"), append(flags, scenarios...)...)
	output, err := runner.CombinedOutput()
	t.Logf("%s", output)
	require.NoError(t, err)
	require.Contains(t, string(output), fmt.Sprintf("%d passed, 0 failed, 0 skipped", len(scenarios)))
}

// chaosHook is the runner's chaos command, which asks the test for the fault.
const chaosHook = `#!/usr/bin/env python3
import sys, urllib.request as http
http.build_opener(http.ProxyHandler({})).open("%s/" + "/".join(sys.argv[1:]))
`
