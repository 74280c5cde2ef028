package tracing

import (
	"context"
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func recorded(sampler sdk.Sampler) (Tracer, *tracetest.SpanRecorder) {
	spans := tracetest.NewSpanRecorder()
	return New(sdk.NewTracerProvider(sdk.WithSpanProcessor(spans), sdk.WithSampler(sdk.ParentBased(sampler)))), spans
}

// parent is span n of trace n.
func parent(n int, sampled bool) api.Traceparent {
	flags := 0
	if sampled {
		flags = 1
	}
	return api.Traceparent(fmt.Sprintf("00-%032x-%016x-%02x", n, n, flags))
}

func TestOnlyAnEdgeBeginsATrace(t *testing.T) {
	tracer, spans := recorded(sdk.AlwaysSample())
	tracer.Continue("", Server, "untraced").End(nil)
	tracer.Child(t.Context(), Internal, "untraced").End(nil)
	tracer.Child(Under(t.Context(), parent(1, false)), Internal, "unsampled").End(nil)
	join := tracer.Join(Consumer, "untraced")
	join.Add("")
	join.End(nil)
	require.Empty(t, spans.Ended())

	for _, malformed := range []api.Traceparent{"", "<script>", parent(1, true) + "-more", parent(0, true)} {
		spans.Reset()
		span := tracer.Receive(malformed, Server, "edge")
		span.End(nil)
		require.False(t, spans.Ended()[0].Parent().IsValid())
		require.Regexp(t, `^00-[0-9a-f]{32}-[0-9a-f]{16}-0[13]$`, span.Traceparent())
	}
}

func TestACallersDecisionHoldsAndOnlySampledSpansTravelOn(t *testing.T) {
	eager, _ := recorded(sdk.AlwaysSample())
	declined := eager.Receive(parent(1, false), Server, "edge")
	require.Empty(t, declined.Traceparent())
	require.Empty(t, Of(declined.Into(t.Context())))
	require.Regexp(t, `^00-0{31}1-[0-9a-f]{16}-00$`, declined.Decision())

	reluctant, _ := recorded(sdk.NeverSample())
	accepted := reluctant.Receive(parent(1, true), Server, "edge")
	require.Regexp(t, `^00-0{31}1-[0-9a-f]{16}-01$`, accepted.Traceparent())
	require.Equal(t, accepted.Traceparent(), Of(accepted.Into(t.Context())))
}

func TestAJoinContinuesTheFirstSampledTraceAndLinksTheRest(t *testing.T) {
	tracer, spans := recorded(sdk.NeverSample())
	join := tracer.Join(Producer, "batch")
	join.AddCaller(t.Context())
	parents := []api.Traceparent{
		parent(1, false), parent(2, true), parent(2, true), "",
		parent(3, true), parent(4, false), parent(3, true), parent(5, true),
	}
	for _, p := range parents {
		join.Add(p)
	}
	join.End(nil)

	require.Len(t, spans.Ended(), 1)
	span := spans.Ended()[0]
	require.EqualValues(t, 2, span.Parent().SpanID()[7])
	var linked []byte
	for _, link := range span.Links() {
		linked = append(linked, link.SpanContext.SpanID()[7])
	}
	require.Equal(t, []byte{3, 5}, linked)
}

func TestAFailuresWordsStayOutOfItsSpan(t *testing.T) {
	collision := api.Errorf(api.UniqueCollision, "ada@example.com is taken")
	for want, err := range map[string]error{
		string(api.UniqueCollision): fmt.Errorf("putting: %w", collision),
		"timeout":                   fmt.Errorf("ada@example.com: %w", context.DeadlineExceeded),
		"*errors.errorString":       fmt.Errorf("ada@%s", "example.com"),
	} {
		tracer, spans := recorded(sdk.AlwaysSample())
		tracer.Start(t.Context(), Server, "call").End(err)
		require.Equal(t, want, spans.Ended()[0].Status().Description)
		require.NotContains(t, fmt.Sprint(tracetest.SpanStubsFromReadOnlySpans(spans.Ended())), "ada@")
	}
}

// BenchmarkOff is every kind of call that the data path makes, with tracing off.
func BenchmarkOff(b *testing.B) {
	var tracer Tracer
	ctx := b.Context()
	id := uuid.New()
	b.ReportAllocs()
	for b.Loop() {
		span := tracer.Receive("", Server, "edge").Int(Records, 1000).ID(Range, id)
		tracer.Continue(span.Traceparent(), Server, "inner").End(nil)
		tracer.Child(Under(span.Into(ctx), Of(ctx)), Internal, "inner").End(nil)
		join := tracer.Join(Producer, "batch")
		join.AddCaller(ctx)
		join.Add(span.Decision())
		span.End(nil)
	}
}
