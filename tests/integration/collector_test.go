package integration

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.opentelemetry.io/otel/trace"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/whitewater-go/whitewater/internal/telemetry"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
)

// collector takes OTLP over HTTP.
type collector struct {
	mu    sync.Mutex
	spans map[trace.SpanID]receivedSpan
	// received is every request's body.
	received []byte
}

type receivedSpan struct {
	*otlp.Span
	// label is service:name.
	label string
	pid   int64
}

func (s receivedSpan) trace() trace.TraceID { return trace.TraceID(s.TraceId) }

// newCollector points the OTEL_ variables at a new collector, and returns providers that send to it.
func newCollector(t testing.TB) (*collector, tracing.Providers) {
	c := &collector{spans: map[trace.SpanID]receivedSpan{}}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", server.URL+"/v1/traces")
	providers, flush := telemetry.ExportTraces(t.Context(), slog.Default())
	t.Cleanup(flush)
	return c, providers
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var request otlp.TracesData // an export request has the same encoding
	if err := proto.Unmarshal(body, &request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.received = append(c.received, body...)
	for _, source := range request.ResourceSpans {
		service := ""
		pid := int64(0)
		for _, attribute := range source.Resource.Attributes {
			switch attribute.Key {
			case "service.name":
				service = strings.TrimPrefix(attribute.Value.GetStringValue(), "whitewater-")
			case "process.pid":
				pid = attribute.Value.GetIntValue()
			}
		}
		for _, scope := range source.ScopeSpans {
			for _, span := range scope.Spans {
				c.spans[trace.SpanID(span.SpanId)] = receivedSpan{span, service + ":" + span.Name, pid}
			}
		}
	}
}

func (c *collector) snapshot() map[trace.SpanID]receivedSpan {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.spans)
}

func (c *collector) hasReceived(text string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return bytes.Contains(c.received, []byte(text))
}

// find returns the spans with a label.
func (c *collector) find(label string) []receivedSpan {
	spans := slices.Collect(maps.Values(c.snapshot()))
	return slices.DeleteFunc(spans, func(s receivedSpan) bool { return s.label != label })
}

// outline has, for paths of labels from a trace's root, how many processes report a span there.
type outline map[string]int

func path(labels ...string) string { return strings.Join(labels, " > ") }

// outline fails unless each span of the trace descends from one root.
func (c *collector) outline(id trace.TraceID) (outline, error) {
	spans := c.snapshot()
	roots := 0
	processes := map[string]map[int64]bool{}
	for _, span := range spans {
		if span.trace() != id {
			continue
		}
		if len(span.ParentSpanId) == 0 {
			roots++
		}
		labels := span.label
		for at := span; len(at.ParentSpanId) > 0; labels = path(at.label, labels) {
			at = spans[trace.SpanID(at.ParentSpanId)]
			if at.Span == nil || at.trace() != id {
				return nil, fmt.Errorf("%s has no parent in its trace", labels)
			}
		}
		if processes[labels] == nil {
			processes[labels] = map[int64]bool{}
		}
		processes[labels][span.pid] = true
	}
	if roots != 1 {
		return nil, fmt.Errorf("the trace has %d roots", roots)
	}
	found := outline{}
	for labels, pids := range processes {
		found[labels] = len(pids)
	}
	return found, nil
}

// requireTrace waits until a trace is one tree that has the wanted paths. A change of owner may add to them.
func (c *collector) requireTrace(t *testing.T, id trace.TraceID, want outline) {
	t.Helper()
	eventually(t, func() error {
		found, err := c.outline(id)
		for labels, processes := range want {
			if err == nil && found[labels] < processes {
				paths := strings.Join(slices.Sorted(maps.Keys(found)), "\n")
				err = fmt.Errorf("%d processes, and not %d, report\n%s\namong\n%s",
					found[labels], processes, labels, paths)
			}
		}
		return err
	})
}

// requireLink waits until a span with one label in one trace has a link to a span with another in another.
func (c *collector) requireLink(t *testing.T, from trace.TraceID, label string, to trace.TraceID, target string) {
	t.Helper()
	eventually(t, func() error {
		for _, span := range c.find(label) {
			for _, link := range span.Links {
				linked := c.snapshot()[trace.SpanID(link.SpanId)]
				if span.trace() == from && linked.label == target && linked.trace() == to {
					return nil
				}
			}
		}
		return fmt.Errorf("no %s has a link to the other trace's %s", label, target)
	})
}
