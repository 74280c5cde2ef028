package tracing

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Header is the name under which a Traceparent travels where there are headers.
const Header = "traceparent"

var w3c propagation.TraceContext

// Of is the Traceparent of ctx's span, if that is sampled.
func Of(ctx context.Context) api.Traceparent {
	if !trace.SpanContextFromContext(ctx).IsSampled() {
		return ""
	}
	return format(ctx)
}

// Under returns a context whose work belongs to a span elsewhere, if there is one.
func Under(ctx context.Context, parent api.Traceparent) context.Context {
	if parent == "" {
		return ctx
	}
	return w3c.Extract(ctx, &carrier{parent})
}

// Inject tells a gateway of ctx's span.
func Inject(ctx context.Context, header http.Header) {
	w3c.Inject(ctx, propagation.HeaderCarrier(header))
}

// Extract is a request's context, under its caller's span.
func Extract(r *http.Request) context.Context {
	return w3c.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
}

func format(ctx context.Context) api.Traceparent {
	var c carrier
	w3c.Inject(ctx, &c)
	return c.parent
}

// carrier keeps the traceparent, and drops the tracestate, which is too large to store with each batch.
type carrier struct{ parent api.Traceparent }

func (c *carrier) Get(key string) string {
	if key != Header {
		return ""
	}
	return string(c.parent)
}

func (c *carrier) Set(key, value string) {
	if key == Header {
		c.parent = api.Traceparent(value)
	}
}

func (*carrier) Keys() []string { return []string{Header} }
