//go:build unix

package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/tests/integration/harness"
)

// The published scenarios that must pass.
var (
	scenarios = []string{
		"admin-wcl-resources",
		"auth-refused",
		"feed-access",
		"health-capabilities",
		"index-query",
		"pipe-forward",
		"reader-fetch-ack-resume",
		"statestore-manual-lifecycle",
		"subscription-member-drain",
		"subscription-member-lease",
		"window-pipe",
		"writer-idempotent-append",
		"writer-sequence-fencing",
	}
	chaosScenarios = []string{"zz-chaos-owner-loss", "zz-chaos-partition", "zz-chaos-restart"}
)

func conformanceDir(t *testing.T) string {
	dir := os.Getenv("WHITEWATER_CONFORMANCE_DIR")
	if dir == "" || testing.Short() {
		t.Skip("set WHITEWATER_CONFORMANCE_DIR to the published runner and its scenarios")
	}
	return dir
}

func runScenarios(t *testing.T, dir string, endpoints, names []string, flags ...string) {
	flags = append(flags, "--endpoints", strings.Join(endpoints, ","))
	for _, name := range names {
		flags = append(flags, filepath.Join(dir, "scenarios", name+".json"))
	}
	output, err := exec.CommandContext(t.Context(), filepath.Join(dir, "run"), flags...).CombinedOutput()
	t.Logf("%s", output)
	require.NoError(t, err)
	require.Contains(t, string(output), fmt.Sprintf("%d passed, 0 failed, 0 skipped", len(names)))
}

func TestConformance(t *testing.T) {
	t.Parallel()
	dir := conformanceDir(t)
	tc, _ := startProcessCluster(t)
	runScenarios(t, dir, tc.endpoints, scenarios)
}

// chaosHook passes the runner's request for a fault on to the test.
const chaosHook = `#!/usr/bin/env python3
import sys, urllib.request as http
http.build_opener(http.ProxyHandler({})).open("%s/%%s/node-%%s" %% tuple(sys.argv[1:]))
`

func TestConformanceUnderChaos(t *testing.T) {
	t.Parallel()
	dir := conformanceDir(t)
	needIsolation(t)
	tc := startFaultCluster(t, harness.Config{})
	mux := http.NewServeMux()
	for action, act := range map[string]func(h *harness.Host) error{
		"stop":      func(h *harness.Host) error { h.Processes().Kill(); return nil },
		"start":     func(h *harness.Host) error { return h.Processes().Start() },
		"restart":   func(h *harness.Host) error { h.Processes().Kill(); return h.Processes().Start() },
		"partition": tc.nodes.Isolate,
		"heal":      func(*harness.Host) error { return tc.nodes.Heal() },
	} {
		mux.HandleFunc("/"+action+"/{node}", func(w http.ResponseWriter, request *http.Request) {
			if err := act(tc.nodes.Host(request.PathValue("node"))); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
	}
	server := httptest.NewServer(mux)
	defer server.Close()
	hook := filepath.Join(t.TempDir(), "chaos")
	require.NoError(t, os.WriteFile(hook, fmt.Appendf(nil, chaosHook, server.URL), 0o700))
	runScenarios(t, dir, tc.endpoints, chaosScenarios, "--chaos", hook)
}
