package tracing

import (
	"context"

	"go.opentelemetry.io/otel/trace"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Join is one Span for work that several traces share, such as a batch. It begins as the
// child of the first that is sampled, so that a lone record stays in one trace, and has
// links to the others. It belongs to one goroutine.
type Join struct {
	Span
	tracer Tracer
	kind   Kind
	name   string
	// Records come in runs from one span, which is linked once for each run.
	lastParent api.Traceparent
	lastCaller trace.SpanID
}

// Join has no Span until something is added.
func (t Tracer) Join(kind Kind, name string) Join { return Join{tracer: t, kind: kind, name: name} }

// Add joins a record's trace, if it has one.
func (j *Join) Add(parent api.Traceparent) {
	if parent != j.lastParent && parent != "" && j.tracer.On() {
		j.lastParent = parent
		j.AddCaller(Under(context.Background(), parent))
	}
}

// AddCaller joins ctx's trace. The first caller begins one if it has none.
func (j *Join) AddCaller(ctx context.Context) {
	if !j.tracer.On() {
		return
	}
	caller := trace.SpanContextFromContext(ctx)
	newTrace := caller.IsSampled() && caller.SpanID() != j.lastCaller
	switch {
	case newTrace && j.sampled():
		j.otel.AddLink(trace.Link{SpanContext: caller})
	case newTrace || j.otel == nil:
		j.Span = j.tracer.Start(ctx, j.kind, j.name)
	default:
		return
	}
	j.lastCaller = caller.SpanID()
}
