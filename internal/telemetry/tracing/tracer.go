// Package tracing makes OpenTelemetry spans for the services and the client, and turns
// them into the text that travels beside a call or a batch. It uses the API alone.
//
// A trace begins, and is sampled or not, in a client or a gateway. All else only
// continues sampled traces, so work with no api.Traceparent costs it one comparison.
// The zero Tracer and the zero Span do nothing, and allocate nothing.
package tracing

import (
	"context"

	"go.opentelemetry.io/otel/trace"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const scope = "github.com/whitewater-go/whitewater"

// Kind is a span's part in an exchange.
type Kind = trace.SpanKind

// The Kinds.
const (
	Internal = trace.SpanKindInternal
	Client   = trace.SpanKindClient
	Server   = trace.SpanKindServer
	Producer = trace.SpanKindProducer
	Consumer = trace.SpanKindConsumer
)

// Providers gives each service of a process the provider that reports under its name.
type Providers func(service, node string) trace.TracerProvider

// Tracer makes spans. It is safe for concurrent use.
type Tracer struct{ otel trace.Tracer }

// New returns the zero Tracer for a nil provider.
func New(provider trace.TracerProvider) Tracer {
	if provider == nil {
		return Tracer{}
	}
	return Tracer{provider.Tracer(scope)}
}

// On reports whether the Tracer makes spans at all.
func (t Tracer) On() bool { return t.otel != nil }

// Start makes a child of ctx's span or, if there is none, begins a trace.
func (t Tracer) Start(ctx context.Context, kind Kind, name string) Span {
	if !t.On() {
		return Span{}
	}
	_, span := t.otel.Start(ctx, name, trace.WithSpanKind(kind))
	return Span{span}
}

// Receive is Start for a parent that came from outside. One that is malformed counts as none.
func (t Tracer) Receive(parent api.Traceparent, kind Kind, name string) Span {
	if !t.On() {
		return Span{}
	}
	return t.Start(Under(context.Background(), parent), kind, name)
}

// Continue makes a child of a span elsewhere, if there is one.
func (t Tracer) Continue(parent api.Traceparent, kind Kind, name string) Span {
	if parent == "" {
		return Span{}
	}
	return t.Receive(parent, kind, name)
}

// Child makes a child of ctx's span, if that is sampled.
func (t Tracer) Child(ctx context.Context, kind Kind, name string) Span {
	if !t.On() || !trace.SpanContextFromContext(ctx).IsSampled() {
		return Span{}
	}
	return t.Start(ctx, kind, name)
}
