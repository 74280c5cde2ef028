package runner

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

const pipeAttribute = "whitewater.pipe"

// tracedWork does a page's work under one span, which joins the traces of its records.
func (s *session) tracedWork(ctx context.Context, p page) error {
	join := s.Tracer.Join(tracing.Consumer, "decide")
	for i := 0; s.Tracer.On() && i < len(p.inputs); i++ {
		join.Add(p.inputs[i].Trace)
	}
	err := s.work(join.Into(ctx), p)
	join.Text(pipeAttribute, s.pipe.Name).Int(tracing.Records, len(p.inputs)).End(err)
	return err
}

// traceEffects continues the trace of an Entry's decision, which a predecessor may have made.
func (s *session) traceEffects(entry journal.Entry) tracing.Span {
	return s.Tracer.Continue(entry.Trace, tracing.Producer, "carry out").
		Text(pipeAttribute, s.pipe.Name).Int(tracing.Records, entry.Outputs[journal.Output].Len())
}
