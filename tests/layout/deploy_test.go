package layout

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func readYAML[Value any](t *testing.T, path string) (value Value) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(read(t, path)), &value))
	return value
}

func TestEachAlertHasARunbook(t *testing.T) {
	t.Chdir("../..")
	type rule struct {
		Alert       string
		Annotations map[string]string
	}
	type ruleFile struct{ Groups []struct{ Rules []rule } }
	rules := readYAML[ruleFile](t, "deploy/observe/alerts.yml").Groups[0].Rules
	require.NotEmpty(t, rules)

	runbooks := strings.ReplaceAll(read(t, "docs/runbooks.md"), "\r\n", "\n")
	for _, rule := range rules {
		name := strings.TrimPrefix(rule.Alert, "Whitewater")
		require.Contains(t, runbooks, "\n## "+name+"\n")
		anchor := "/docs/runbooks.md#" + strings.ToLower(name)
		require.True(t, strings.HasSuffix(rule.Annotations["runbook_url"], anchor), rule.Alert)
	}
}

func TestComposeScrapesEveryServiceAndPublishesOnLoopback(t *testing.T) {
	t.Chdir("../..")
	type composeFile struct {
		Services map[string]struct {
			Extends struct{ Service string }
			Ports   []string
		}
	}
	type prometheusFile struct {
		Jobs []struct {
			Static        []struct{ Targets []string } `yaml:"static_configs"`
			Authorization struct{ Credentials string }
		} `yaml:"scrape_configs"`
	}

	var members []string
	for name, service := range readYAML[composeFile](t, "compose.yml").Services {
		if service.Extends.Service != "" {
			members = append(members, name+":7080")
		}
		for _, port := range service.Ports {
			require.True(t, strings.HasPrefix(port, "127.0.0.1:"), "%s publishes %s", name, port)
		}
	}
	job := readYAML[prometheusFile](t, "deploy/observe/prometheus.yml").Jobs[0]
	require.ElementsMatch(t, members, job.Static[0].Targets)
	metricsKey := "WHITEWATER_METRICS_KEY: " + job.Authorization.Credentials
	require.Contains(t, read(t, "deploy/compose/services.yml"), metricsKey)
}
