package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/whitewater-go/whitewater/internal/process/version"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
)

// flushTimeout bounds the sending of the last spans, so that a collector which is down
// cannot hold up a stop.
const flushTimeout = 2 * time.Second

// ExportTraces sends spans by OTLP, as the standard OTEL_ variables say. Unless
// they name a collector or an exporter, providers is nil. Call flush when the services have stopped.
//
// Spans wait in a bounded queue, and are dropped when it is full: no work waits for a collector.
// Platforms set these variables for every pod, so one that cannot be followed is only a warning.
func ExportTraces(ctx context.Context, log *slog.Logger) (providers tracing.Providers, flush func()) {
	exporter, err := newExporter(ctx)
	if errors.Is(err, errTracingOff) {
		return nil, func() {}
	}
	if err != nil {
		log.Warn("serving without exporting traces", "error", err)
		return nil, func() {}
	}
	// With an error, the resource still has all that could be read.
	given, err := resource.New(ctx,
		resource.WithTelemetrySDK(), resource.WithHost(), resource.WithProcessPID(), resource.WithFromEnv())
	if err != nil {
		log.Warn("spans will lack some attributes; OTEL_RESOURCE_ATTRIBUTES is a list of key=value", "error", err)
	}
	queue := sdk.NewBatchSpanProcessor(&reporting{SpanExporter: exporter, log: log})
	providers = func(service, node string) trace.TracerProvider {
		defaults := []attribute.KeyValue{
			attribute.String("service.name", "whitewater-"+service),
			attribute.String("service.instance.id", node),
			attribute.String("service.version", version.Name()),
		}
		// Of two values for a key, the later holds.
		described := resource.NewSchemaless(append(defaults, given.Attributes()...)...)
		return sdk.NewTracerProvider(sdk.WithSpanProcessor(queue), sdk.WithResource(described))
	}
	return providers, func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := queue.Shutdown(ctx); err != nil {
			log.Warn("stopping without having sent the last spans", "error", err)
		}
	}
}

var errTracingOff = errors.New("tracing is off")

func variable(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }

func otlpVariable(name string) string {
	return cmp.Or(variable("OTEL_EXPORTER_OTLP_TRACES_"+name), variable("OTEL_EXPORTER_OTLP_"+name))
}

func newExporter(ctx context.Context) (sdk.SpanExporter, error) {
	named := variable("OTEL_TRACES_EXPORTER")
	endpoint := otlpVariable("ENDPOINT")
	exporters := strings.Split(strings.ReplaceAll(named, " ", ""), ",")
	isURL := strings.HasPrefix(endpoint, "http://") || strings.HasPrefix(endpoint, "https://")
	switch {
	case variable("OTEL_SDK_DISABLED") == "true", named == "none", named == "" && endpoint == "":
		return nil, errTracingOff
	case named != "" && !slices.Contains(exporters, "otlp"):
		return nil, fmt.Errorf("traces cannot be exported by %q; set OTEL_TRACES_EXPORTER to otlp or none", named)
	case endpoint != "" && !isURL:
		return nil, fmt.Errorf("the collector's address, %q, is not a URL; "+
			"set OTEL_EXPORTER_OTLP_ENDPOINT as in http://collector:4318", endpoint)
	}
	switch protocol := otlpVariable("PROTOCOL"); protocol {
	case "grpc":
		return otlptracegrpc.New(ctx)
	case "", "http/protobuf", "http/json":
		return otlptracehttp.New(ctx)
	default:
		return nil, fmt.Errorf("traces cannot be sent by %q; "+
			"set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL to http/protobuf or grpc", protocol)
	}
}

// reporting logs when exports begin and cease to fail. The SDK would hand each failure to a global.
type reporting struct {
	sdk.SpanExporter
	log *slog.Logger
	// failing needs no lock, since the SDK makes one export at a time.
	failing bool
}

func (r *reporting) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	err := r.SpanExporter.ExportSpans(ctx, spans)
	switch {
	case err != nil && !r.failing:
		r.log.Warn("dropping spans until the collector takes them; check OTEL_EXPORTER_OTLP_ENDPOINT", "error", err)
	case err == nil && r.failing:
		r.log.Info("the collector takes spans again")
	}
	r.failing = err != nil
	return nil
}
