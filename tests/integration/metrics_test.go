package integration

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/cluster"
	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// monitoredCluster is a Riverbed under Prometheus, on a disk of its own.
type monitoredCluster struct {
	*restartableCluster
	*prometheus
	targets []string
	disk    string
	// slow is how far the storage nodes' clocks are behind.
	slow atomic.Int64
}

const (
	monitoredDiskBytes = 4 << 30
	monitoredMinFree   = 48 << 20
)

func startMonitoredCluster(t *testing.T) *monitoredCluster {
	needIsolation(t)
	if _, err := exec.LookPath("prometheus"); err != nil {
		t.Skip("needs prometheus and promtool, which Debian's package prometheus has")
	}
	binary := serverBinary(t)
	tc := &monitoredCluster{disk: t.TempDir()}
	tc.slow.Store(int64(time.Hour))
	mount(t, "-t", "tmpfs", "-o", fmt.Sprint("size=", monitoredDiskBytes), "disk", tc.disk)
	t.Cleanup(func() { assert.NoError(t, exec.Command("umount", "--lazy", tc.disk).Run()) })
	key := readYAML[prometheusConfig](t, deployPath(t, "observe/prometheus.yml")).Jobs[0].Authorization.Credentials

	tc.restartableCluster = startRestartableCluster(t, func(cfg *cluster.Config) {
		for _, url := range cfg.MetricsURLs() {
			tc.targets = append(tc.targets, strings.Split(url, "/")[2])
		}
		tc.targets = append(tc.targets, fmt.Sprint("127.0.0.1:", cfg.Port+91))
		tc.prometheus = startPrometheus(t, cfg.Port+90, tc.targets)
		cfg.Dir = tc.disk
		cfg.Scrapers = &metrics.Access{Key: key}
		cfg.Tune = func(_ int, s *cluster.Services) {
			s.Storage.MinFreeBytes = monitoredMinFree
			s.Index.MinFreeBytes = monitoredMinFree
			s.Storage.WallClock = func() time.Time { return time.Now().Add(-time.Duration(tc.slow.Load())) }
		}
	})
	autoscaler := &proctest.Process{LogPath: filepath.Join(t.TempDir(), "autoscaler.log"), Argv: append([]string{
		binary, "autoscaler", "--node-id", "scaler",
		"--control-nodes", fmt.Sprint("127.0.0.1:", tc.cfg.Port+11), "--cluster-secret", firstSecret,
		"--dry-run", "--sample-interval", "1s", "--health-addr", tc.targets[3], "--metrics-key", key,
	}, mockKubernetes(t)...)}
	showLogsOnFailure(t, autoscaler)
	require.NoError(t, autoscaler.Start())
	t.Cleanup(autoscaler.Kill)

	for _, target := range []string{tc.targets[0], tc.targets[3]} {
		url := "http://" + target + "/metrics"
		eventually(t, func() error {
			_, err := (&prometheus{url: url}).get("")
			return errUnless(strings.Contains(fmt.Sprint(err), "key is missing"), "without the key: %v", err)
		})
		t.Cleanup(func() { lint(t, scrapeWith(t, url, key)) })
	}
	return tc
}

func scrapeWith(t *testing.T, url, key string) []byte {
	request := must(http.NewRequest(http.MethodGet, url, nil))(t)
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := (&http.Client{Timeout: longWait}).Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
	return must(io.ReadAll(response.Body))(t)
}

func mount(t *testing.T, args ...string) {
	t.Helper()
	output, err := exec.Command("mount", args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// mockKubernetes says that each workload has three pods, and returns an autoscaler's flags for it.
func mockKubernetes(t *testing.T) []string {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"spec":{"replicas":3}}`)
	}))
	t.Cleanup(server.Close)
	account := t.TempDir()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	files := map[string][]byte{"namespace": []byte("test"), "token": []byte("test"), "ca.crt": authority}
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(account, name), text, 0o600))
	}
	return []string{"--driver", "kubernetes", "--kubernetes-url", server.URL, "--kubernetes-account", account}
}

// leaveFree shrinks the disk around what is on it.
func (tc *monitoredCluster) leaveFree(t *testing.T, free func(used int64) int64) {
	var used int64
	output := must(exec.Command("df", "--block-size=1", "--output=used", tc.disk).Output())(t)
	_, err := fmt.Sscanf(string(output), " Used\n%d", &used)
	require.NoError(t, err)
	mount(t, "-o", fmt.Sprint("remount,size=", used+free(used)), tc.disk)
}

func onEachNode(alert string) []string {
	return []string{alert + " node-1", alert + " node-2", alert + " node-3"}
}

func TestEveryAlertAndPanelOnARealPrometheus(t *testing.T) {
	t.Parallel()
	tc := startMonitoredCluster(t)

	// The consumers that go wrong come last by name, behind more than can be named.
	var script strings.Builder
	for n := range metrics.MaxNamed + 2 {
		fmt.Fprintf(&script, "CREATE FEED @.a%[1]d; CREATE READER @.a%[1]d FROM @.a%[1]d;", n)
		fmt.Fprintf(&script, "CREATE SUBSCRIPTION @.a%[1]d FROM @.a%[1]d;", n)
	}
	d := tc.newDomain(t, script.String()+`
		CREATE FEED @.old; CREATE READER @.slow FROM @.old; CREATE SUBSCRIPTION @.delayed FROM @.old DELIVERY DELAY 2h;
		CREATE FEED @.brief; SET HISTORY POLICY ON FEED @.brief EXPIRE AFTER 70m;
		CREATE SUBSCRIPTION @.stopped FROM @.brief;
		CREATE FEED @.small; SET HISTORY POLICY ON FEED @.small MAX RETAINED BYTES 100000;
		CREATE READER @.swamped FROM @.small;
		SET QUOTA ON DOMAIN @ FEEDS 1000;
		CREATE FEED @.quiet; CREATE SUBSCRIPTION @.prompt FROM @.quiet;
		CREATE SUBSCRIPTION @.picky FROM @.a0 MAX DELIVERY ATTEMPTS 1;
		CREATE FEED @.doomed; DEFINE STATESTORE @.latest FROM FEED @.doomed; DEFINE STATESTORE @.known KEYS n;
		CREATE PIPE @.join FROM FEED @.a1 TO FEED @.out ENRICH STATESTORE @.known BY KEY MISS QUARANTINE @.bad`)
	// This one's Subscription covers its own output, which it never reads.
	loop := tc.newDomain(t,
		"CREATE SUBSCRIPTION @.all FROM DOMAIN @; CREATE PIPE @.copy FROM SUBSCRIPTION @.all TO FEED @.out")
	put := func(feed, payload string) { tc.put(t, d.name(feed), content("k", payload)) }
	expect := func(alerts ...string) {
		t.Helper()
		tc.expect(strings.FieldsFunc(d.name(strings.Join(alerts, ",")), func(r rune) bool { return r == ',' })...)
	}

	t.Log("A Riverbed at work raises nothing.")
	for _, feed := range []string{"@.old", "@.brief", "@.quiet", "@.doomed"} {
		put(feed, "early")
	}
	tc.drain(t, d.name("@.prompt"))
	loop.send("k", "early")
	loop.catchUp("@.copy")
	tc.await(`count(up == 1) == 4`,
		`count(whitewater_consumers_unmeasured == 0) == 3`,
		`count(whitewater_storage_peer_live == 1) == 6`,
		d.name(`whitewater_consumer_lag_records{name="@.slow"} == 1`),
		d.name(`whitewater_pipe_quarantined_records_total{pipe="@.join"} == 0`))
	expect()

	t.Log("An hour passes, and consumers and Pipes go wrong.")
	tc.slow.Store(0)
	tc.await(d.name(`whitewater_consumer_lag_seconds{name="@.slow"} > 3600 < 3900`))
	put("@.quiet", "an hour after its last, but only just due")
	put("@.doomed", "late")
	for range 9 {
		put("@.small", strings.Repeat("x", 10_000))
	}
	put("@.a0", "poison")
	alwaysFail := func(context.Context, api.Record) error { return errors.New("poison") }
	picky := tc.consume(t, client.ConsumerConfig{Subscription: d.name("@.picky")}, alwaysFail)
	put("@.a1", "a key that is not known")
	producer := tc.newProducer(t, client.ProducerConfig{Feed: d.name("@.in")})
	require.NoError(t, sendNumbered(t.Context(), producer, 0, 100, false))
	require.Len(t, d.read("@.in"), 100)
	d.requireRefused("CREATE FEED @.in", "exists")
	d.run("DROP FEED @.doomed")
	loop.run("SEAL FEED @.out")
	loop.send("k", "late")
	// Its rule looks back ten minutes, so it stays.
	const missed = "PipeQuarantineGrowing @.join"
	expect("ConsumerLagging @.slow", "ConsumerLagging @.stopped",
		"LagNearRetention @.stopped", "LagNearRetention @.swamped",
		"QuarantineGrowing @.picky", missed, loop.name("PipeStuck @.copy"))
	tc.await(`sum(whitewater_gateway_appended_records_total) == 119`,
		`sum(whitewater_gateway_append_seconds_count) >= 20`,
		d.name(`whitewater_feed_appended_records_total{feed="@.in"} == 100`),
		d.name(`whitewater_index_stalled{name="@.latest"}`),
		fmt.Sprint(`max(count by (__name__, instance, kind) `+
			`({__name__=~"whitewater_.*", name=~"d.*"} or {feed!=""} or {pipe!=""})) == `, metrics.MaxNamed))

	t.Log("What the runbooks say to do clears the alerts.")
	picky.stop()
	tc.wwctl(t, "", "quarantine", "discard", d.name("@.picky"), "--all").ok(t)
	tc.drain(t, d.name("@.stopped"))
	d.run("SEEK READER @.slow TO NOW; SET HISTORY POLICY ON FEED @.small MAX RETAINED BYTES 1000000")
	loop.run("DROP PIPE @.copy; DROP SUBSCRIPTION @.all")
	expect(missed)

	t.Log("The disk fills.")
	require.NoError(t, exec.Command("fallocate", "--length", "512MiB", filepath.Join(tc.disk, "ballast")).Run())
	tc.leaveFree(t, func(used int64) int64 { return used / 7 })
	expect(append(onEachNode("DiskFilling"), missed)...)
	tc.leaveFree(t, func(int64) int64 { return monitoredMinFree * 3 / 4 })
	expect(slices.Concat(onEachNode("DiskFilling"), onEachNode("DiskFull"), []string{missed})...)
	mount(t, "-o", fmt.Sprint("remount,size=", monitoredDiskBytes), tc.disk)

	t.Log("One node stops, and then another.")
	require.NoError(t, tc.stops[3]())
	put("@.in", "for two replicas")
	expect("ReplicasMissing", "NodeDown node-3", "ScrapeFailing "+tc.targets[2], missed)
	tc.await(d.name(`whitewater_storage_feed_lag_entries{feed="@.in"} > 0`),
		`whitewater_storage_peer_lag_entries{peer="node-3"} > 0`)
	require.NoError(t, tc.stops[2]())
	expect("RangeQuorumLost node-1", "ControlQuorumLost",
		"ScrapeFailing "+tc.targets[1], "ScrapeFailing "+tc.targets[2], missed)

	for _, rule := range alertRules(t) {
		require.True(t, tc.raised[rule.Alert], "nothing here raises %s", rule.Alert)
	}
	tc.checkPanels()
	tableRow := regexp.MustCompile("(?m)^\\| `\\w+` \\| (gauge|counter|histogram) .*")
	documented := tableRow.FindAllString(readDocs(t, "metrics.md"), -1)
	scraped := slices.Sorted(slices.Values(tc.table()))
	require.Equal(t, strings.Join(scraped, "\n"), strings.Join(documented, "\n"), "the table of docs/metrics.md")
}
