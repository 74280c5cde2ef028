package integration

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
)

// deployPath is the path of a file under deploy/.
func deployPath(t *testing.T, path string) string {
	t.Helper()
	return must(filepath.Abs(filepath.Join("..", "..", "deploy", path)))(t)
}

func readYAML[Value any](t *testing.T, path string) (value Value) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal(must(os.ReadFile(path))(t), &value))
	return value
}

// prometheusConfig is deploy/observe/prometheus.yml.
type prometheusConfig struct {
	Global map[string]string
	Rules  []string `yaml:"rule_files"`
	Jobs   []struct {
		Static        []struct{ Targets []string } `yaml:"static_configs"`
		Authorization struct{ Credentials string }
		Rest          map[string]yaml.Node `yaml:",inline"`
	} `yaml:"scrape_configs"`
}

type alertRule struct{ Alert string }

func alertRules(t *testing.T) []alertRule {
	type ruleFile struct{ Groups []struct{ Rules []alertRule } }
	return readYAML[ruleFile](t, deployPath(t, "observe/alerts.yml")).Groups[0].Rules
}

// prometheus is the real program, with the shipped configuration and rules.
type prometheus struct {
	t     *testing.T
	url   string
	began time.Time
	// raised holds the alerts that have been expected and seen, and described each metric's type and help.
	raised    map[string]bool
	described map[string]gjson.Result
}

// startPrometheus changes only the targets and the pace.
func startPrometheus(t *testing.T, port int, targets []string) *prometheus {
	dir := t.TempDir()
	cfg := readYAML[prometheusConfig](t, deployPath(t, "observe/prometheus.yml"))
	cfg.Global = map[string]string{"scrape_interval": "1s", "evaluation_interval": "200ms"}
	cfg.Rules[0] = deployPath(t, "observe/"+cfg.Rules[0])
	cfg.Jobs[0].Static[0].Targets = targets
	path := filepath.Join(dir, "prometheus.yml")
	addr := fmt.Sprint("127.0.0.1:", port)
	require.NoError(t, os.WriteFile(path, must(yaml.Marshal(cfg))(t), 0o600))
	process := &proctest.Process{LogPath: filepath.Join(dir, "prometheus.log"), Argv: []string{
		"prometheus", "--config.file", path, "--storage.tsdb.path", dir, "--web.listen-address", addr,
	}}
	showLogsOnFailure(t, process)
	require.NoError(t, process.Start())
	t.Cleanup(process.Kill)
	return &prometheus{
		t:         t,
		url:       "http://" + addr + "/api/v1/",
		began:     time.Now(),
		raised:    map[string]bool{},
		described: map[string]gjson.Result{},
	}
}

// get takes parameters' names and values in turn.
func (p *prometheus) get(route string, parameters ...string) (gjson.Result, error) {
	query := url.Values{}
	for pair := range slices.Chunk(parameters, 2) {
		query.Set(pair[0], pair[1])
	}
	response, err := (&http.Client{Timeout: 10 * time.Second}).Get(p.url + route + "?" + query.Encode())
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	refusal := errUnless(response.StatusCode == http.StatusOK, "%s %v: %s", route, parameters, body)
	return gjson.GetBytes(body, "data"), cmp.Or(err, refusal)
}

// await waits until each expression has a result.
func (p *prometheus) await(expressions ...string) {
	p.t.Helper()
	for _, expression := range expressions {
		eventually(p.t, func() error {
			data, err := p.get("query", "query", expression)
			return cmp.Or(err, errUnless(data.Get("result.#").Int() > 0, "nothing matches %s", expression))
		})
	}
	maps.Copy(p.described, must(p.get("metadata"))(p.t).Map())
}

// expect waits until just these alerts are pending or firing. Each is its name and the
// value of its label name, pipe, or else node or instance, if it has one.
func (p *prometheus) expect(want ...string) {
	p.t.Helper()
	since := time.Now()
	eventually(p.t, func() error {
		data, err := p.get("rules")
		if err != nil || !data.Get("groups.0.lastEvaluation").Time().After(since) {
			return cmp.Or(err, fmt.Errorf("the rules have not been evaluated since %v", since))
		}
		var got []string
		for _, rule := range data.Get("groups.0.rules").Array() {
			require.Equal(p.t, "ok", rule.Get("health").Str, rule.Raw)
			for _, alert := range rule.Get("alerts").Array() {
				summary := alert.Get("annotations.summary").Str
				require.NotRegexp(p.t, `<|  | $`, summary, "it uses a label that the alert lacks")
				labels := alert.Get("labels").Map()
				subject := cmp.Or(labels["name"].Str, labels["pipe"].Str, labels["node"].Str, labels["instance"].Str)
				name := strings.TrimPrefix(labels["alertname"].Str, "Whitewater")
				got = append(got, strings.TrimSpace(name+" "+subject))
			}
		}
		slices.Sort(got)
		same := slices.Equal(slices.Compact(got), slices.Sorted(slices.Values(want)))
		return errUnless(same, "the alerts are %q, and should be %q", got, want)
	})
	for _, alert := range want {
		p.raised["Whitewater"+strings.Fields(alert)[0]] = true
	}
	p.await()
}

// checkPanels runs each query of each dashboard over the whole test, as Grafana would.
func (p *prometheus) checkPanels() {
	dashboards := must(filepath.Glob(deployPath(p.t, "observe/grafana/dashboards/*.json")))(p.t)
	require.NotEmpty(p.t, dashboards)
	for _, path := range dashboards {
		dashboard := must(os.ReadFile(path))(p.t)
		require.True(p.t, gjson.ValidBytes(dashboard), path)
		for _, panel := range gjson.GetBytes(dashboard, `panels.#(type!="row")#`).Array() {
			require.NotEmpty(p.t, panel.Get("targets").Array(), panel.Raw)
			for _, target := range panel.Get("targets").Array() {
				p.checkQuery(target.Get("expr").Str, target.Get("legendFormat").Str)
			}
		}
	}
}

func (p *prometheus) checkQuery(expression, legend string) {
	eventually(p.t, func() error {
		data, err := p.get("query_range", "query", strings.ReplaceAll(expression, "$__rate_interval", "1m"),
			"start", fmt.Sprint(p.began.Unix()), "end", fmt.Sprint(time.Now().Unix()), "step", "500ms")
		values := data.Get("result.#.values.#.1|@flatten").Array()
		hasNumber := slices.ContainsFunc(values, func(v gjson.Result) bool { return v.Str != "NaN" })
		filled := legend
		for label, value := range data.Get("result.0.metric").Map() {
			filled = strings.ReplaceAll(filled, "{{"+label+"}}", value.Str)
		}
		return cmp.Or(err,
			errUnless(hasNumber, "no data for %s", expression),
			errUnless(!strings.Contains(filled, "{{"), "%s lacks a label of %q", expression, legend))
	})
}

// table describes the metrics that have been scraped, as docs/metrics.md should.
func (p *prometheus) table() (rows []string) {
	for name, description := range p.described {
		short, ours := strings.CutPrefix(name, "whitewater_")
		if !ours {
			continue
		}
		services := map[string]bool{}
		labels := map[string]bool{}
		selector := fmt.Sprintf(`{__name__=~"%s(_count)?"}`, name)
		for _, series := range must(p.get("series", "match[]", selector))(p.t).Array() {
			services[series.Get("service").Str] = true
			for label := range series.Map() {
				if !slices.Contains([]string{"__name__", "job", "instance", "service", "node"}, label) {
					labels["`"+label+"`"] = true
				}
			}
		}
		list := func(set map[string]bool) string { return strings.Join(slices.Sorted(maps.Keys(set)), ", ") }
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s | %s | %s |",
			short, description.Get("0.type").Str, list(services), list(labels), description.Get("0.help").Str))
	}
	return rows
}

// lint has promtool judge the names and types in one scrape.
func lint(t *testing.T, scrape []byte) {
	t.Helper()
	cmd := exec.Command("promtool", "check", "metrics") // in a cleanup, where t.Context has ended
	cmd.Stdin = bytes.NewReader(scrape)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}
