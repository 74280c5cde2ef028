package host

import (
	"cmp"

	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// traceAppend begins the span that lasts from an Append's arrival to its answer.
func (h *Host) traceAppend(a *storagerpc.Append) tracing.Span {
	return h.Tracer.Continue(a.Trace, tracing.Server, "append").
		ID(tracing.Range, a.Range).Int(tracing.Records, a.Batch.Len()).Int(tracing.Bytes, len(a.Batch.Bytes()))
}

// traceCommit begins the span that lasts from the owner's taking an Append to its reply, and
// has the entry name that span. So every sync and every reader of the entry comes under it.
func (h *Host) traceCommit(
	parent tracing.Span, a *storagerpc.Append, reply func(stream.Receipt, error),
) func(stream.Receipt, error) {
	if !parent.Recording() {
		return reply
	}
	span := h.Tracer.Continue(parent.Traceparent(), tracing.Internal, "commit")
	a.Trace = cmp.Or(span.Traceparent(), a.Trace)
	return func(receipt stream.Receipt, err error) {
		span.Int("whitewater.duplicates", len(receipt.Duplicates)).End(err)
		reply(receipt, err)
	}
}

// traceSyncs begins a span for each traced entry that is about to be synced.
func (c *committer) traceSyncs(writes []replica.Write) (spans tracing.Spans) {
	if !c.tracer.On() {
		return nil
	}
	bytes := 0
	for _, w := range writes {
		for _, raw := range w.Entries {
			bytes += len(raw.GetData())
			if parent := entry.TraceOf(raw); parent != "" {
				spans = append(spans, c.tracer.Continue(parent, tracing.Internal, "sync").ID(tracing.Range, w.Range))
			}
		}
	}
	for _, span := range spans {
		span.Int("whitewater.sync.writes", len(writes)).Int("whitewater.sync.bytes", bytes)
	}
	return spans
}
