package client

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// traceCall begins the span of a call, with all its attempts.
func (c *Client) traceCall(ctx context.Context, method, target string) tracing.Span {
	if !c.tracer.On() {
		return tracing.Span{}
	}
	path, _, _ := strings.Cut(target, "?")
	return c.tracer.Start(ctx, tracing.Client, method+" "+path)
}

// traceRequest has a gateway continue ctx's trace, and say which traces a page's records belong to.
func (c *Client) traceRequest(ctx context.Context, header http.Header) {
	if c.tracer.On() {
		tracing.Inject(ctx, header)
		header.Set(api.HeaderTraceparents, "true")
	}
}

// traceMessage adds the trace of a Message's sender to that of its batch.
func (p *Producer) traceMessage(ctx context.Context, f *producerBatch) {
	if !p.client.tracer.On() {
		return
	}
	if f.trace == nil {
		f.trace = new(p.client.tracer.Join(tracing.Producer, "send"))
	}
	f.trace.AddCaller(ctx)
}

// traceFrame has a sealed batch name its span, before it first leaves.
func (f *producerBatch) traceFrame() {
	if f.trace != nil && f.send.Trace == "" {
		f.send.Trace = f.trace.Decision()
	}
}

func (p *Producer) endTrace(f *producerBatch, err error) {
	if f.trace != nil {
		f.trace.Text(tracing.Feed, p.config.Feed).Int(tracing.Records, f.send.Batch.Len()).End(err)
	}
}

// parseTraceparents reads what api.HeaderTraceparents adds to a page.
func parseTraceparents(d *wire.Decoder, records []api.Record) {
	if d.Finish() == nil {
		return
	}
	var from int
	var parent api.Traceparent
	for from < len(records) {
		to := uint64(len(records))
		var next api.Traceparent
		if errors.Is(d.Finish(), wire.ErrTrailing) {
			to = min(d.Uvarint(), to)
			next = api.Traceparent(d.Blob())
		}
		for ; from < int(to); from++ {
			records[from].Traceparent = parent
		}
		parent = next
	}
}

// handleEach calls a handler with each record, and says how many it handled. Records
// that were written together are handled under one span, in the trace of their write.
func (c *Consumer) handleEach(
	ctx context.Context, records []api.Record, alive func() error, handle Handler[api.Record],
) (done int, err error) {
	for done < len(records) && err == nil && alive() == nil {
		first := done
		parent := records[done].Traceparent
		span := c.client.tracer.Continue(parent, tracing.Consumer, "process")
		ctx := span.Into(ctx)
		for {
			err = handle(ctx, records[done])
			if err != nil {
				break
			}
			done++
			if done == len(records) || records[done].Traceparent != parent || alive() != nil {
				break
			}
		}
		c.endProcess(span, done-first, err)
	}
	return done, err
}

// handlePage calls a handler with a page, under one span that joins its records' traces.
func (c *Consumer) handlePage(ctx context.Context, records []api.Record, handle Handler[[]api.Record]) error {
	join := c.client.tracer.Join(tracing.Consumer, "process")
	for i := 0; c.client.tracer.On() && i < len(records); i++ {
		join.Add(records[i].Traceparent)
	}
	err := handle(join.Into(ctx), records)
	c.endProcess(join.Span, len(records), err)
	return err
}

func (c *Consumer) endProcess(span tracing.Span, records int, err error) {
	span.Text("whitewater.consumer", cmp.Or(c.cfg.Reader, c.cfg.Subscription)).Int(tracing.Records, records).End(err)
}
