package cli

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// isolate keeps a test from the settings of whoever runs it.
func isolate(t *testing.T) (dir string) {
	for _, name := range []string{"ENDPOINTS", "ENDPOINT", "API_KEY", "CA_FILE", "CONTEXT"} {
		t.Setenv("WHITEWATER_"+name, "")
	}
	dir = t.TempDir()
	t.Setenv("WHITEWATER_CONFIG_DIR", dir)
	return dir
}

func mockGateway(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

// echo answers a script with its own name, the key and the request, as a warning.
func echo(t *testing.T, name string) string {
	return mockGateway(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		warning := name + " " + r.Header.Get("Authorization") + " " + string(body)
		_ = json.NewEncoder(w).Encode(api.Execution{Warning: warning})
	})
}

func runRoot(t *testing.T, root *cobra.Command) (output string, status int) {
	var out strings.Builder
	root.SetIn(strings.NewReader(""))
	root.SetOut(&out)
	root.SetErr(&out)
	status = program.Run(t.Context(), root)
	return out.String(), status
}

func wwctl(t *testing.T, wantStatus int, args ...string) string {
	t.Helper()
	root := Wwctl()
	root.SetArgs(args)
	output, status := runRoot(t, root)
	require.Equal(t, wantStatus, status, output)
	return output
}

func TestEveryHelpOpensWithAnExampleThatNamesRealFlags(t *testing.T) {
	walk(Wwctl(), func(cmd *cobra.Command) {
		help := wwctl(t, 0, append(strings.Fields(cmd.CommandPath())[1:], "--help")...)
		examples, _, _ := strings.Cut(help, "\n\n")
		require.True(t, strings.HasPrefix(examples, "  "), help)
		require.Contains(t, examples, cmd.CommandPath())
		for example := range strings.Lines(examples) {
			if words := strings.Fields(example); words[0] == "wwctl" {
				named, rest, _ := Wwctl().Find(words[1:])
				require.NoError(t, named.ParseFlags(rest), example)
			}
		}
	})
}

func TestContextsChooseTheRiverbedAndKeepTheirKeys(t *testing.T) {
	dir := isolate(t)
	prod, staging, other := echo(t, "prod"), echo(t, "staging"), echo(t, "other")
	wwctl(t, 0, "context", "set", "prod", "--endpoint", prod, "--api-key", "prod-secret")
	wwctl(t, 0, "context", "set", "staging", "--endpoint", staging)
	wwctl(t, 0, "context", "set", "staging", "--api-key", "staging-secret")
	wwctl(t, 0, "context", "use", "prod")
	require.Contains(t, wwctl(t, 0, "-e", "x"), "prod Bearer prod-secret")
	require.Contains(t, wwctl(t, 0, "-e", "x", "--endpoint", other), "other Bearer "+api.DevelopmentKey)

	t.Setenv("WHITEWATER_ENDPOINTS", other)
	t.Setenv("WHITEWATER_API_KEY", "env-secret")
	require.Contains(t, wwctl(t, 0, "-e", "x"), "other Bearer env-secret")
	require.Contains(t, wwctl(t, 0, "-e", "x", "--context", "staging"), "staging Bearer staging-secret")
	require.Contains(t, wwctl(t, 1, "-e", "x", "--context", "prd"), `there is no context "prd"`)

	require.NotContains(t, wwctl(t, 0, "context", "list", "--json"), "secret")
	require.Regexp(t, `prod +true +http`, wwctl(t, 0, "context", "list"))
	info, err := os.Stat(filepath.Join(dir, contextsFile))
	require.NoError(t, err)
	if runtime.GOOS != "windows" {
		require.EqualValues(t, 0o600, info.Mode().Perm())
	}

	wwctl(t, 1, "context", "set", "prod", "--endpoint", "ftp://127.0.0.1")
	require.Contains(t, wwctl(t, 0, "-e", "x", "--context", "prod"), "prod Bearer prod-secret")
	wwctl(t, 0, "context", "delete", "prod")
	require.NotContains(t, wwctl(t, 0, "context", "list"), "prod")
}

func TestABrokenContextsFileIsReportedAndLeftAlone(t *testing.T) {
	path := filepath.Join(isolate(t), contextsFile)
	require.NoError(t, os.WriteFile(path, []byte("{"), 0o600))
	require.Contains(t, wwctl(t, 1, "context", "set", "a", "--endpoint", echo(t, "a")), path)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "{", string(text))
}

func TestAScriptFailsOverAndNamesItsIDIfInDoubt(t *testing.T) {
	isolate(t)
	broken := mockGateway(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	t.Setenv("WHITEWATER_ENDPOINTS", broken+";"+echo(t, "second"))
	require.Contains(t, wwctl(t, 0, "-e", "x"), "second Bearer")
	output := wwctl(t, 1, "-e", "x", "--endpoint", broken, "--retry-for", "0")
	require.Regexp(t, `outcome is unknown.* --request-id [0-9a-f-]{36}\n`, output)
}

func TestAScriptThatIsNotUTF8IsRefusedWithItsLine(t *testing.T) {
	path := filepath.Join(isolate(t), "latin1.wcl")
	require.NoError(t, os.WriteFile(path, []byte("SHOW FEEDS;\nCREATE DOMAIN a COMMENT 'caf\xe9'"), 0o600))
	require.Contains(t, wwctl(t, 1, "-f", path, "--endpoint", echo(t, "a")), "line 2 is not UTF-8")
}

func TestEveryKindOfLineEndIsOneLineEnd(t *testing.T) {
	const saved = "\uFEFFa\r\nb\rc\n\r\r\nd"
	for _, in := range []io.Reader{strings.NewReader(saved), iotest.OneByteReader(strings.NewReader(saved))} {
		text, err := io.ReadAll(asText(in))
		require.NoError(t, err)
		require.Equal(t, "a\nb\nc\n\n\nd", string(text))
	}
}

func TestWCLCliTakesTheOriginalsOptions(t *testing.T) {
	isolate(t)
	const id = "6f1c0a52-3b7e-4d19-9a40-5c2e8d7b1f03"
	gateway := echo(t, "a")
	for _, where := range [][]string{{gateway}, {"-Endpoints", gateway}, {"--endpoint=" + gateway}} {
		output, status := runRoot(t, WCLCli(append(where, "-apikey", "k", "-RequestId", id, "-Execute", "-Json")))
		require.Zero(t, status, output)
		require.Contains(t, output, `a Bearer k {"request_id":"`+id+`","script":"-Json"}`)
	}
	output, _ := runRoot(t, WCLCli([]string{"-Help"}))
	require.True(t, strings.HasPrefix(output, "  wcl-cli -e"), output)
}

func TestSinceIsALengthOfTimeOrATime(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
	for text, ago := range map[string]time.Duration{
		"10m": 10 * time.Minute, "1h30m": 90 * time.Minute, "2d": 48 * time.Hour,
		"2026-03-10 12:00:00+01:00": time.Hour,
	} {
		since, err := parseSince(text, now)
		require.NoError(t, err)
		require.Equal(t, ago, now.Sub(since), text)
	}
	for text, cause := range map[string]string{
		"": "not a duration", "10": "not a duration", "-5m": "not a time", "0d": "above zero", "999999d": "too long",
		"2026-03-10": "no zone", "6M": "minutes or months",
	} {
		_, err := parseSince(text, now)
		require.ErrorContains(t, err, cause, text)
	}
}

func TestTheProgressBarCountsOnlyWhatIsAcknowledged(t *testing.T) {
	p := &progress{size: 1000}
	p.read.Store(1000)
	line := p.line(2000, 4000, 2*time.Second)
	require.Equal(t, "[============            ]  50%  2,000 records, 1,000 a second", line)
	require.Equal(t, "0 records, 0 a second", new(progress).line(0, 0, time.Second))
}
