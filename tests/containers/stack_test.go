//go:build unix

package containers

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/proctest"
	"github.com/whitewater-go/whitewater/internal/stack"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

var downAndUp = flag.Bool("down-and-up", false, "also check that the data outlasts the containers")

const adminKey = "a key that is given by its older name"

// fixed is the stack of compose.yml.
type fixed struct {
	*project
	endpoints []string
	// services lists those of each node, which is the digit that ends their names.
	services map[string][]string
}

func TestTheStack(t *testing.T) {
	f := fixed{project: newProject(t, "stack", "compose.yml"), services: map[string][]string{}}
	began := time.Now()
	port, hold, err := proctest.ReserveBlock()
	require.NoError(t, err)
	defer hold.Close()
	f.Env = []string{"WHITEWATER_IMAGE=" + image(earlier), "WHITEWATER_ADMIN_API_KEY=", "FINNSTREAM_ADMIN_API_KEY=" + adminKey}
	for n := range 3 {
		f.Env = append(f.Env, fmt.Sprintf("WHITEWATER_PORT_%d=%d", n+1, port+n))
		f.endpoints = append(f.endpoints, fmt.Sprint("http://127.0.0.1:", port+n))
	}
	f.compose("up", "--detach", "--no-build")
	for service := range strings.FieldsSeq(f.docker(append([]string{"inspect", "--format", serviceOf}, f.containers("")...)...)) {
		node := service[len(service)-1:]
		f.services[node] = append(f.services[node], service)
	}
	eventually(t, func() error {
		if states := f.docker(append([]string{"inspect", "--format", "{{.State.Health.Status}} {{.Config.User}}"}, f.containers("")...)...); strings.TrimSpace(strings.ReplaceAll(states, "healthy 65532:65532", "")) != "" {
			return errors.New(states)
		}
		return nil
	})
	f.step(began, "every container is healthy")

	c, err := client.New(client.Config{Endpoints: f.endpoints, APIKey: adminKey})
	require.NoError(t, err)
	defer c.Close()
	require.Contains(t, f.docker("exec", f.containers("gateway-1")[0], "wwctl", "--api-key", adminKey, "cluster", "voters"), "control-3:7100")

	t.Run("passes the published scenarios", f.conform)

	l := startLoad(t, c)
	for _, build := range []string{later, earlier} {
		f.Env = append(f.Env, "WHITEWATER_IMAGE="+image(build))
		for _, node := range []string{"1", "2", "3"} {
			f.compose(append([]string{"up", "--detach", "--no-build"}, f.services[node]...)...)
			require.NoError(t, f.each(node, func(container, _ string) []string {
				return []string{"exec", container, "whitewater", "probe", "--wait", patience.String()}
			}))
		}
		f.requireBuild(c, build)
		f.step(began, "every container runs "+build)
	}
	l.end()
	l.check(c)
	if !*downAndUp {
		return
	}
	f.compose("down")
	require.Empty(t, f.containers(""))
	f.compose("up", "--detach", "--no-build")
	for _, endpoint := range f.endpoints {
		require.NoError(t, proctest.AwaitHealthy(t.Context(), endpoint))
	}
	l.check(c)
	f.step(began, "the data has outlasted down and up")
}

const serviceOf = `{{index .Config.Labels "com.docker.compose.service"}}`

// each runs a docker command for each of a node's containers, all at once.
func (f fixed) each(node string, command func(container, service string) []string) error {
	var all errgroup.Group
	for _, service := range f.services[node] {
		all.Go(func() error {
			names, err := f.Containers(f.t.Context(), service)
			if err == nil {
				_, err = stack.Docker(f.t.Context(), command(names[0], service)...)
			}
			return err
		})
	}
	return all.Wait()
}

func (f fixed) requireBuild(c *client.Client, build string) {
	for used := range strings.FieldsSeq(f.docker(append([]string{"inspect", "--format", "{{.Config.Image}}"}, f.containers("")...)...)) {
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

// conform plays every scenario, with containers killed and taken off the network for the chaos ones.
func (f fixed) conform(t *testing.T) {
	dir := os.Getenv("WHITEWATER_CONFORMANCE_DIR")
	if dir == "" {
		t.Skip("set WHITEWATER_CONFORMANCE_DIR to the published runner and its scenarios")
	}
	mesh := f.Project + "_mesh"
	faults := map[string]func(container, service string) []string{
		"stop":      func(container, _ string) []string { return []string{"stop", "--time", "0", container} },
		"start":     func(container, _ string) []string { return []string{"start", container} },
		"restart":   func(container, _ string) []string { return []string{"restart", "--time", "0", container} },
		"partition": func(container, _ string) []string { return []string{"network", "disconnect", mesh, container} },
		"heal": func(container, service string) []string {
			return []string{"network", "connect", "--alias", service, mesh, container}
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
	require.NoError(t, os.WriteFile(hook, fmt.Appendf(nil, relay, server.URL), 0o700))

	scenarios, err := filepath.Glob(filepath.Join(dir, "scenarios", "*.json"))
	require.NoError(t, err)
	flags := []string{"--endpoints", strings.Join(f.endpoints, ","), "--api-key", adminKey, "--chaos", hook}
	output, err := exec.CommandContext(t.Context(), filepath.Join(dir, "run"), append(flags, scenarios...)...).CombinedOutput()
	t.Logf("%s", output)
	require.NoError(t, err)
	require.Contains(t, string(output), fmt.Sprintf("%d passed, 0 failed, 0 skipped", len(scenarios)))
}

// relay is the runner's chaos command, which asks the test for the fault.
const relay = `#!/usr/bin/env python3
import sys, urllib.request as http
http.build_opener(http.ProxyHandler({})).open("%s/" + "/".join(sys.argv[1:]))
`
