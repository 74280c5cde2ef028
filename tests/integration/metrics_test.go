package integration

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"maps"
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

// watched is a Riverbed under Prometheus, on a disk of its own.
type watched struct {
	*operated
	*prometheus
	targets []string
	disk    string
	// slow is how far the storage nodes' clocks are behind.
	slow atomic.Int64
}

const (
	watchedDiskBytes = 4 << 30
	watchedMinFree   = 48 << 20
)

func newWatched(t *testing.T) *watched {
	needIsolation(t)
	if _, err := exec.LookPath("prometheus"); err != nil {
		t.Skip("needs prometheus and promtool, which Debian's package prometheus has")
	}
	binary, w := serverBinary(t), &watched{disk: t.TempDir()}
	w.slow.Store(int64(time.Hour))
	mount(t, "-t", "tmpfs", "-o", fmt.Sprint("size=", watchedDiskBytes), "disk", w.disk)
	t.Cleanup(func() { assert.NoError(t, exec.Command("umount", "--lazy", w.disk).Run()) })
	key := readYAML[prometheusConfig](t, shipped(t, "observe/prometheus.yml")).Jobs[0].Authorization.Credentials

	w.operated = newOperated(t, func(cfg *cluster.Config) {
		for _, url := range cfg.MetricsURLs() {
			w.targets = append(w.targets, strings.Split(url, "/")[2])
		}
		w.targets = append(w.targets, fmt.Sprint("127.0.0.1:", cfg.Port+91))
		w.prometheus = startPrometheus(t, cfg.Port+90, w.targets)
		cfg.Dir, cfg.Scrapers = w.disk, &metrics.Access{Key: key}
		cfg.Tune = func(_ int, s *cluster.Services) {
			s.Storage.MinFreeBytes, s.Index.MinFreeBytes = watchedMinFree, watchedMinFree
			s.Storage.WallClock = func() time.Time { return time.Now().Add(-time.Duration(w.slow.Load())) }
		}
	})
	autoscaler := &proctest.Process{LogPath: filepath.Join(t.TempDir(), "autoscaler.log"), Argv: append([]string{
		binary, "autoscaler", "--node-id", "scaler", "--control-nodes", fmt.Sprint("127.0.0.1:", w.cfg.Port+11), "--cluster-secret", firstSecret,
		"--dry-run", "--sample-interval", "1s", "--health-addr", w.targets[3], "--metrics-key", key,
	}, mockKubernetes(t)...)}
	showLogsOnFailure(t, autoscaler)
	require.NoError(t, autoscaler.Start())
	t.Cleanup(autoscaler.Kill)

	for _, target := range []string{w.targets[0], w.targets[3]} {
		url := "http://" + target + "/metrics"
		eventually(t, func() error {
			_, err := (&prometheus{url: url}).ask("")
			return wanting(strings.Contains(fmt.Sprint(err), "key is missing"), "without the key: %v", err)
		})
		t.Cleanup(func() { lint(t, scrapeWith(t, url, key)) })
	}
	return w
}

func scrapeWith(t *testing.T, url, key string) []byte {
	request := yields(http.NewRequest(http.MethodGet, url, nil))(t)
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := (&http.Client{Timeout: longWait}).Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
	return yields(io.ReadAll(response.Body))(t)
}

func mount(t *testing.T, args ...string) {
	t.Helper()
	output, err := exec.Command("mount", args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// mockKubernetes says that each workload has three pods, and returns an autoscaler's flags for it.
func mockKubernetes(t *testing.T) []string {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"spec":{"replicas":3}}`) }))
	t.Cleanup(server.Close)
	account, authority := t.TempDir(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for name, text := range map[string][]byte{"namespace": []byte("test"), "token": []byte("test"), "ca.crt": authority} {
		require.NoError(t, os.WriteFile(filepath.Join(account, name), text, 0o600))
	}
	return []string{"--driver", "kubernetes", "--kubernetes-url", server.URL, "--kubernetes-account", account}
}

// leaveFree shrinks the disk around what is on it.
func (w *watched) leaveFree(t *testing.T, free func(used int64) int64) {
	var used int64
	_, err := fmt.Sscanf(string(yields(exec.Command("df", "--block-size=1", "--output=used", w.disk).Output())(t)), " Used\n%d", &used)
	require.NoError(t, err)
	mount(t, "-o", fmt.Sprint("remount,size=", used+free(used)), w.disk)
}

func onEachNode(alert string) []string {
	return []string{alert + " node-1", alert + " node-2", alert + " node-3"}
}

func TestEveryAlertAndPanelOnARealPrometheus(t *testing.T) {
	t.Parallel()
	w := newWatched(t)

	// The consumers that go wrong come last by name, behind more than can be named.
	var script strings.Builder
	for n := range metrics.Named + 2 {
		fmt.Fprintf(&script, "CREATE FEED @.a%[1]d; CREATE READER @.a%[1]d FROM @.a%[1]d; CREATE SUBSCRIPTION @.a%[1]d FROM @.a%[1]d;", n)
	}
	p := w.newPlumbing(t, script.String()+`
		CREATE FEED @.old; CREATE READER @.slow FROM @.old; CREATE SUBSCRIPTION @.delayed FROM @.old DELIVERY DELAY 2h;
		CREATE FEED @.brief; SET HISTORY POLICY ON FEED @.brief EXPIRE AFTER 70m; CREATE SUBSCRIPTION @.stopped FROM @.brief;
		CREATE FEED @.small; SET HISTORY POLICY ON FEED @.small MAX RETAINED BYTES 100000; CREATE READER @.swamped FROM @.small;
		CREATE FEED @.quiet; CREATE SUBSCRIPTION @.prompt FROM @.quiet; CREATE SUBSCRIPTION @.picky FROM @.a0 MAX DELIVERY ATTEMPTS 1;
		CREATE FEED @.doomed; DEFINE STATESTORE @.latest FROM FEED @.doomed; DEFINE STATESTORE @.known KEYS n;
		CREATE PIPE @.join FROM FEED @.a1 TO FEED @.out ENRICH STATESTORE @.known BY KEY MISS QUARANTINE @.bad`)
	// This one's Subscription covers its own output, which it never reads.
	loop := w.newPlumbing(t, "CREATE SUBSCRIPTION @.all FROM DOMAIN @; CREATE PIPE @.copy FROM SUBSCRIPTION @.all TO FEED @.out")
	put := func(feed, payload string) { w.put(t, p.name(feed), content("k", payload)) }
	expect := func(alerts ...string) {
		t.Helper()
		w.expect(strings.FieldsFunc(p.name(strings.Join(alerts, ",")), func(r rune) bool { return r == ',' })...)
	}

	t.Log("A Riverbed at work raises nothing.")
	for _, feed := range []string{"@.old", "@.brief", "@.quiet", "@.doomed"} {
		put(feed, "early")
	}
	w.drain(t, p.name("@.prompt"))
	loop.send("k", "early")
	loop.catchUp("@.copy")
	w.await(`count(up == 1) == 4`, `count(whitewater_consumers_unmeasured == 0) == 3`, `count(whitewater_storage_peer_live == 1) == 6`,
		p.name(`whitewater_consumer_lag_records{name="@.slow"} == 1`), p.name(`whitewater_pipe_quarantined_records_total{pipe="@.join"} == 0`))
	expect()

	t.Log("An hour passes, and consumers and Pipes go wrong.")
	w.slow.Store(0)
	w.await(p.name(`whitewater_consumer_lag_seconds{name="@.slow"} > 3600 < 3900`))
	put("@.quiet", "an hour after its last, but only just due")
	put("@.doomed", "late")
	for range 9 {
		put("@.small", strings.Repeat("x", 10_000))
	}
	put("@.a0", "poison")
	picky := w.consume(t, client.ConsumerConfig{Subscription: p.name("@.picky")}, func(context.Context, api.Record) error { return errors.New("poison") })
	put("@.a1", "a key that is not known")
	require.NoError(t, sendNumbered(t.Context(), w.newProducer(t, client.ProducerConfig{Feed: p.name("@.in")}), 0, 100, false))
	require.Len(t, p.read("@.in"), 100)
	p.refuses("CREATE FEED @.in", "exists")
	p.run("DROP FEED @.doomed")
	loop.run("SEAL FEED @.out")
	loop.send("k", "late")
	// Its rule looks back ten minutes, so it stays.
	const missed = "PipeQuarantineGrowing @.join"
	expect("ConsumerLagging @.slow", "ConsumerLagging @.stopped", "LagNearRetention @.stopped", "LagNearRetention @.swamped",
		"QuarantineGrowing @.picky", missed, loop.name("PipeStuck @.copy"))
	w.await(`sum(whitewater_gateway_appended_records_total) == 119`, `sum(whitewater_gateway_append_seconds_count) >= 20`,
		p.name(`whitewater_feed_appended_records_total{feed="@.in"} == 100`), p.name(`whitewater_index_stalled{name="@.latest"}`),
		fmt.Sprint(`max(count by (__name__, instance, kind) ({__name__=~"whitewater_.*", name=~"d.*"} or {feed!=""} or {pipe!=""})) == `, metrics.Named))

	t.Log("What the runbooks say to do clears the alerts.")
	picky.stop()
	w.wwctl(t, "", "quarantine", "discard", p.name("@.picky"), "--all").ok(t)
	w.drain(t, p.name("@.stopped"))
	p.run("SEEK READER @.slow TO NOW; SET HISTORY POLICY ON FEED @.small MAX RETAINED BYTES 1000000")
	loop.run("DROP PIPE @.copy; DROP SUBSCRIPTION @.all")
	expect(missed)

	t.Log("The disk fills.")
	require.NoError(t, exec.Command("fallocate", "--length", "512MiB", filepath.Join(w.disk, "ballast")).Run())
	w.leaveFree(t, func(used int64) int64 { return used / 7 })
	expect(append(onEachNode("DiskFilling"), missed)...)
	w.leaveFree(t, func(int64) int64 { return watchedMinFree * 3 / 4 })
	expect(slices.Concat(onEachNode("DiskFilling"), onEachNode("DiskFull"), []string{missed})...)
	mount(t, "-o", fmt.Sprint("remount,size=", watchedDiskBytes), w.disk)

	t.Log("One node stops, and then another.")
	require.NoError(t, w.stops[3]())
	put("@.in", "for two replicas")
	expect("ReplicasMissing", "NodeDown node-3", "ScrapeFailing "+w.targets[2], missed)
	w.await(p.name(`whitewater_storage_feed_lag_entries{feed="@.in"} > 0`), `whitewater_storage_peer_lag_entries{peer="node-3"} > 0`)
	require.NoError(t, w.stops[2]())
	expect("RangeQuorumLost node-1", "ControlQuorumLost", "ScrapeFailing "+w.targets[1], "ScrapeFailing "+w.targets[2], missed)

	for _, rule := range shippedRules(t) {
		require.True(t, w.raised[rule.Alert], "nothing here raises %s", rule.Alert)
	}
	w.checkPanels()
	documented := regexp.MustCompile("(?m)^\\| `\\w+` \\| (gauge|counter|histogram) .*").FindAllString(manual(t, "metrics.md"), -1)
	require.Equal(t, strings.Join(slices.Sorted(slices.Values(w.table())), "\n"), strings.Join(documented, "\n"), "the table of docs/metrics.md")
}

func TestEachAlertHasARunbook(t *testing.T) {
	runbooks := manual(t, "runbooks.md")
	for _, rule := range shippedRules(t) {
		name := strings.TrimPrefix(rule.Alert, "Whitewater")
		require.Contains(t, runbooks, "\n## "+name+"\n")
		require.True(t, strings.HasSuffix(rule.Annotations["runbook_url"], "/docs/runbooks.md#"+strings.ToLower(name)), rule.Alert)
	}
}

func TestComposeScrapesEveryServiceAndPublishesOnLoopback(t *testing.T) {
	type service struct {
		Extends struct{ Service string }
		Ports   []string
	}
	stack := readYAML[struct{ Services map[string]service }](t, shipped(t, "../compose.yml")).Services
	var members []string
	for _, name := range slices.Sorted(maps.Keys(stack)) {
		if stack[name].Extends.Service != "" {
			members = append(members, name+":7080")
		}
		for _, port := range stack[name].Ports {
			require.True(t, strings.HasPrefix(port, "127.0.0.1:"), "%s publishes %s", name, port)
		}
	}
	job := readYAML[prometheusConfig](t, shipped(t, "observe/prometheus.yml")).Jobs[0]
	require.ElementsMatch(t, members, job.Static[0].Targets)
	require.Contains(t, string(yields(os.ReadFile(shipped(t, "compose/services.yml")))(t)), "WHITEWATER_METRICS_KEY: "+job.Authorization.Credentials)
}
