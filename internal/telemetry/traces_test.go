package telemetry

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	collect "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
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
	const foreign = "TRACES_SAMPLER=xray PROPAGATORS=b3 BSP_MAX_QUEUE_SIZE=-1 BSP_MAX_EXPORT_BATCH_SIZE=-1"
	for _, c := range []struct{ settings, want string }{
		{"", "off"},
		{"EXPORTER_OTLP_PROTOCOL=grpc", "off"},
		{collector, "on"},
		{"TRACES_EXPORTER=otlp", "on"},
		{"EXPORTER_OTLP_TRACES_ENDPOINT=http://127.0.0.1:4318/v1/traces", "on"},
		{collector + "SDK_DISABLED=TRUE", "off"},
		{collector + "TRACES_EXPORTER=none", "off"},
		{collector + "TRACES_EXPORTER=zipkin", "to otlp or none"},
		{collector + "EXPORTER_OTLP_PROTOCOL=grpc", "on"},
		{collector + "EXPORTER_OTLP_PROTOCOL=thrift", "to http/protobuf or grpc"},
		{collector + "TRACES_EXPORTER=console,otlp", "on"},
		{collector + "RESOURCE_ATTRIBUTES=unpaired", "on"},
		{collector + foreign, "on"},
		{collector + "EXPORTER_OTLP_PROTOCOL=grpc EXPORTER_OTLP_TRACES_PROTOCOL=http/json", "on"},
		{"EXPORTER_OTLP_ENDPOINT=127.0.0.1:4318", "is not a URL"},
	} {
		settings, want := c.settings, c.want
		environment(t, settings)
		var logged bytes.Buffer
		providers, flush := ExportTraces(t.Context(), slog.New(slog.NewTextHandler(&logged, nil)))
		require.Equal(t, want == "on", providers != nil, settings)
		if providers != nil {
			require.NotNil(t, providers("gateway", "a"))
		}
		flush()
		if want != "on" && want != "off" {
			require.Contains(t, logged.String(), want, settings)
		}
	}
}

type grpcCollector struct {
	collect.UnimplementedTraceServiceServer
	names chan string
}

func (c grpcCollector) Export(
	_ context.Context, request *collect.ExportTraceServiceRequest,
) (*collect.ExportTraceServiceResponse, error) {
	c.names <- request.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans()[0].GetName()
	return &collect.ExportTraceServiceResponse{}, nil
}

func TestSpansGoByGRPCWhenThePlatformSaysSo(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer()
	collector := grpcCollector{names: make(chan string, 1)}
	collect.RegisterTraceServiceServer(server, collector)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	address := "EXPORTER_OTLP_ENDPOINT=http://" + listener.Addr().String()
	environment(t, "BSP_MAX_EXPORT_BATCH_SIZE=1 EXPORTER_OTLP_PROTOCOL=grpc "+address)
	providers, flush := ExportTraces(t.Context(), slog.New(slog.DiscardHandler))
	defer flush()
	_, span := providers("gateway", "a").Tracer("test").Start(t.Context(), "call")
	span.End()
	select {
	case name := <-collector.names:
		require.Equal(t, "call", name)
	case <-time.After(time.Minute):
		t.Fatal("no span arrived")
	}
}

func TestACollectorThatRefusesSpansIsLoggedOnce(t *testing.T) {
	collector := httptest.NewServer(http.NotFoundHandler())
	defer collector.Close()
	environment(t, "BSP_MAX_EXPORT_BATCH_SIZE=1 EXPORTER_OTLP_ENDPOINT="+collector.URL)
	var logged bytes.Buffer
	providers, flush := ExportTraces(t.Context(), slog.New(slog.NewTextHandler(&logged, nil)))
	for range 3 {
		_, span := providers("gateway", "a").Tracer("test").Start(t.Context(), "call")
		span.End()
	}
	flush()
	require.Equal(t, 1, strings.Count(logged.String(), "dropping spans"), logged.String())
}
