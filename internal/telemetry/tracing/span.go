package tracing

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// The attributes that several spans have. None may hold a record's key, payload or
// metadata, or a statement's text.
const (
	Feed    = "whitewater.feed"
	Range   = "whitewater.range"
	Records = "whitewater.records"
	Bytes   = "whitewater.bytes"
	Rowset  = "whitewater.rowset"
)

// Span is a stretch of work. Its setters take plain values, and not attributes, so that
// they cost nothing where there is no span.
type Span struct{ otel trace.Span }

// Recording reports whether what is set on the Span will be kept.
func (s Span) Recording() bool { return s.otel != nil && s.otel.IsRecording() }

// Text sets an attribute.
func (s Span) Text(key, value string) Span {
	if s.Recording() {
		s.otel.SetAttributes(attribute.String(key, value))
	}
	return s
}

// Int sets an attribute.
func (s Span) Int(key string, value int) Span {
	if s.Recording() {
		s.otel.SetAttributes(attribute.Int(key, value))
	}
	return s
}

// ID sets an attribute.
func (s Span) ID(key string, id uuid.UUID) Span {
	if s.Recording() {
		s.Text(key, id.String())
	}
	return s
}

// Into returns a context whose work belongs to the Span.
func (s Span) Into(ctx context.Context) context.Context {
	if s.otel == nil {
		return ctx
	}
	return trace.ContextWithSpan(ctx, s.otel)
}

// Traceparent is empty unless the Span is sampled.
func (s Span) Traceparent() api.Traceparent {
	if !s.sampled() {
		return ""
	}
	return s.Decision()
}

// Decision is Traceparent for a gateway, which must hear of a Span that is not sampled
// too, or it would make a sampling decision of its own.
func (s Span) Decision() api.Traceparent {
	if s.otel == nil {
		return ""
	}
	return format(s.Into(context.Background()))
}

func (s Span) sampled() bool { return s.otel != nil && s.otel.SpanContext().IsSampled() }

// End finishes the Span. Of a failure it keeps only the kind, since the words may quote a record.
func (s Span) End(err error) {
	if !s.Recording() {
		return
	}
	if err != nil {
		kind := kindOf(err)
		s.Text("error.type", kind).otel.SetStatus(codes.Error, kind)
	}
	s.otel.End()
}

func kindOf(err error) string {
	refusal, refused := errors.AsType[*api.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		return "canceled"
	case errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	case refused:
		return string(refusal.Code)
	}
	return fmt.Sprintf("%T", err)
}

// Spans end together, as do those of the entries that share a sync.
type Spans []Span

// End finishes each.
func (spans Spans) End(err error) {
	for _, s := range spans {
		s.End(err)
	}
}
