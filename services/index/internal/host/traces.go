package host

import (
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func (h *Host) tracedMutate(ctx context.Context, m indexrpc.Mutation) (indexrpc.Mutated, error) {
	span := h.trace(m.Call.Trace, tracing.Server, m.Call.Rowset, "mutate rows").Int(tracing.Bytes, len(m.Encoded))
	mutated, err := h.mutate(span.Into(ctx), m)
	span.End(err)
	return mutated, err
}

func (h *Host) tracedRead(ctx context.Context, q indexrpc.RowQuery) (indexrpc.Rows, error) {
	span := h.trace(q.Call.Trace, tracing.Server, q.Call.Rowset, "read rows")
	rows, err := h.read(span.Into(ctx), q)
	span.End(err)
	return rows, err
}

func (h *Host) trace(parent api.Traceparent, kind tracing.Kind, rowset uuid.UUID, name string) tracing.Span {
	span := h.Tracer.Continue(parent, kind, name)
	if span.Recording() {
		row, _ := h.state().Rowset(rowset)
		span.Text(tracing.Rowset, row.Name)
	}
	return span
}

// traceApply continues the trace of a batch's write into this copy.
func (r *replica) traceApply(records batch.Stamped) tracing.Span {
	return r.host.trace(records.Trace, tracing.Consumer, r.row.ID, "apply").Int(tracing.Records, records.Len())
}
