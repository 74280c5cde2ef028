package main

import (
	"bytes"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/process/program"
)

// setting is the value that a flag has for a command line, in the test's environment.
func setting(t *testing.T, flag string, args ...string) string {
	t.Helper()
	cmd, rest, err := rootCommand().Find(args)
	require.NoError(t, err)
	require.NoError(t, cmd.ParseFlags(rest))
	require.NoError(t, cmd.Root().PersistentPreRunE(cmd, nil))
	return cmd.Flag(flag).Value.String()
}

func TestTheBootstrapKeyHasTwoNames(t *testing.T) {
	t.Setenv("WHITEWATER_ADMIN_API_KEY", "")
	t.Setenv("FINNSTREAM_ADMIN_API_KEY", "older")
	require.Equal(t, "older", setting(t, "admin-api-key", "dev"))
	t.Setenv("WHITEWATER_ADMIN_API_KEY", "newer")
	require.Equal(t, "newer", setting(t, "admin-api-key", "dev"))
}

func TestOnlyDevOpensRoutesByDefault(t *testing.T) {
	require.Equal(t, "true", devCommand().Flag("open-routes").DefValue)
	require.Equal(t, "false", gatewayCommand().Flag("open-routes").DefValue)
}

func TestCommandsCanShareAnEnvironment(t *testing.T) {
	t.Setenv("WHITEWATER_DATA_DIR", "/any\r")
	t.Setenv("WHITEWATER_STORAGE_DATA_DIR", "/storage")
	require.Equal(t, "/any", setting(t, "data-dir", "control"))
	require.Equal(t, "/storage", setting(t, "data-dir", "storage"))
	require.Equal(t, "/flag", setting(t, "data-dir", "storage", "--data-dir", "/flag"))

	t.Setenv("WHITEWATER_NODE", "some-host")
	t.Setenv("WHITEWATER_DEV_DIR", "/dev-only")
	require.Equal(t, "0", setting(t, "node", "dev"))
	require.Equal(t, "/dev-only", setting(t, "dir", "dev"))
}

func TestNoVariableConfirmsALoss(t *testing.T) {
	t.Setenv("WHITEWATER_CONFIRM", "true")
	t.Setenv("WHITEWATER_RECOVER_CONTROL_CONFIRM", "true")
	require.Equal(t, "false", setting(t, "confirm", "recover-control"))
}

func TestKubernetesServiceLinksSetNothing(t *testing.T) {
	t.Setenv("WHITEWATER_PORT", "tcp://10.0.0.1:7070")
	require.Equal(t, "7071", setting(t, "port", "dev"))
	for _, service := range services(rootCommand()) {
		for _, name := range allVariables(service) {
			require.NotRegexp(t, serviceLink, name)
		}
	}
}

func TestEachVariableStandsForOneFlag(t *testing.T) {
	meanings := map[string]string{}
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		for _, flag := range flagsOf(cmd) {
			for _, name := range variables(cmd, flag.Name) {
				require.Contains(t, []string{"", flag.Name}, meanings[name], name)
				meanings[name] = flag.Name
			}
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(rootCommand())
}

func TestAWrongSettingStopsTheServiceAndSaysWhy(t *testing.T) {
	for wrong, want := range map[string]string{
		"storage WHITEWATER_SCRUB_INTERVAL=60":         "WHITEWATER_SCRUB_INTERVAL must be a duration with its unit",
		"storage WHITEWATER_SCRUB_INTERVAL=-1s":        "must be a duration with its unit, not below zero",
		"storage WHITEWATER_MIN_FREE_BYTES=1GB":        "must be a whole number",
		"storage WHITEWATER_FAILURE_DOMIAN=a":          "did you mean WHITEWATER_FAILURE_DOMAIN?",
		"storage WHITEWATER_NODE_ID=a/b":               "cannot name a node",
		"storage WHITEWATER_HEALTH_ADDR=7080":          "--health-addr",
		"storage WHITEWATER_MESH_CERT=cert.pem":        "go together",
		"control WHITEWATER_CONTROL_NODES=a=host":      "name=host:port",
		"control WHITEWATER_LOG_LEVEL=loud":            "not a log level",
		"gateway WHITEWATER_BIND_ADDR=:0":              "--plain-http",
		"gateway WHITEWATER_OPEN_ROUTES=yes":           "must be true or false",
		"gateway WHITEWATER_CLUSTER_SECRET=short":      "at least 24",
		"gateway WHITEWATER_CLUSTER_SECRET=":           "no default secret",
		"gateway WHITEWATER_ACCEPTED_CLUSTER_SECRET=x": "among the accepted secrets",
	} {
		t.Run(wrong, func(t *testing.T) {
			t.Setenv("WHITEWATER_CONTROL_NODES", "127.0.0.1:1")
			t.Setenv("WHITEWATER_CLUSTER_SECRET", strings.Repeat("s", 24))
			t.Setenv("WHITEWATER_ADMIN_API_KEY", strings.Repeat("k", 24))
			t.Setenv("WHITEWATER_DATA_DIR", t.TempDir())
			service, assignment, _ := strings.Cut(wrong, " ")
			name, value, _ := strings.Cut(assignment, "=")
			t.Setenv(name, value)
			var said bytes.Buffer
			root := rootCommand()
			root.SetArgs([]string{service})
			root.SetErr(&said)
			require.Equal(t, 1, program.Run(t.Context(), root))
			require.Contains(t, said.String(), want)
		})
	}
}
