package telemetry

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// environment replaces the OTEL_ variables with those given as NAME=value.
func environment(t *testing.T, settings string) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv("OTEL_"+name, value)
	}
}

func TestTheStandardVariablesSayWhetherToTrace(t *testing.T) {
	const collector = "EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4318 "
	for settings, want := range map[string]string{
		"":                            "off",
		"EXPORTER_OTLP_PROTOCOL=grpc": "off",
		collector:                     "on",
		"TRACES_EXPORTER=otlp":        "on",
		"EXPORTER_OTLP_TRACES_ENDPOINT=http://127.0.0.1:4318/v1/traces":                   "on",
		collector + "SDK_DISABLED=TRUE":                                                   "off",
		collector + "TRACES_EXPORTER=none":                                                "off",
		collector + "TRACES_EXPORTER=zipkin":                                              "to otlp or none",
		collector + "EXPORTER_OTLP_PROTOCOL=grpc":                                         "to http/protobuf",
		collector + "EXPORTER_OTLP_PROTOCOL=grpc EXPORTER_OTLP_TRACES_PROTOCOL=http/json": "on",
		"EXPORTER_OTLP_ENDPOINT=127.0.0.1:4318":                                           "is not a URL",
	} {
		environment(t, settings)
		if wanted, err := tracesWanted(); want == "on" || want == "off" {
			require.NoError(t, err, settings)
			require.Equal(t, want == "on", wanted, settings)
		} else {
			require.ErrorContains(t, err, want, settings)
		}
	}
}

func TestACollectorThatRefusesSpansIsLoggedOnce(t *testing.T) {
	collector := httptest.NewServer(http.NotFoundHandler())
	defer collector.Close()
	environment(t, "BSP_MAX_EXPORT_BATCH_SIZE=1 EXPORTER_OTLP_ENDPOINT="+collector.URL)
	var logged bytes.Buffer
	providers, flush, err := ExportTraces(t.Context(), slog.New(slog.NewTextHandler(&logged, nil)))
	require.NoError(t, err)
	for range 3 {
		_, span := providers("gateway", "a").Tracer("test").Start(t.Context(), "call")
		span.End()
	}
	flush()
	require.Equal(t, 1, strings.Count(logged.String(), "dropping spans"), logged.String())
}
