package core

import (
	"context"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/produce"
)

// Append appends one record in a Writer's session. It needs write on the Writer's Feed.
func (r *Request) Append(ctx context.Context, record api.WriterAppend) (api.AppendResult, error) {
	results, err := r.appendByWriters(ctx, []api.WriterAppend{record})
	if err != nil {
		return api.AppendResult{}, err
	}
	return results[0], nil
}

// AppendBatch is Append for several records, in order. One that is malformed or not
// permitted refuses them all. One that a Feed refuses leaves those before it written.
func (r *Request) AppendBatch(ctx context.Context, records []api.WriterAppend) (api.BatchResult, error) {
	if len(records) == 0 || len(records) > api.MaxBatchRecords {
		return api.BatchResult{}, api.Errorf(api.InvalidRequest, "the batch has %d records", len(records)).
			WithRemedy("send from 1 to %d", api.MaxBatchRecords)
	}
	results, err := r.appendByWriters(ctx, records)
	if err != nil {
		return api.BatchResult{}, err
	}
	return api.BatchResult{Results: results, Feedback: produce.BatchFeedback(results)}, nil
}

// appendByWriters leaves the check of rights to produce, which makes it in the very State
// in which it finds each Writer.
func (r *Request) appendByWriters(ctx context.Context, records []api.WriterAppend) ([]api.AppendResult, error) {
	bytes := 0
	for i := range records {
		bytes += contentBytes(records[i].Content)
	}
	if err := r.useInput(bytes); err != nil {
		return nil, err
	}
	return r.core.produce.AppendByWriters(r.inTurn(ctx), r.principal.identity, records)
}

// AppendToFeed appends one record without a Writer. It needs write on the Feed.
func (r *Request) AppendToFeed(ctx context.Context, record api.FeedAppend) (api.AppendResult, error) {
	if err := r.permit(ctx, onFeed(api.Write, record.Feed)); err != nil {
		return api.AppendResult{}, err
	}
	if err := r.useInput(contentBytes(record.Content)); err != nil {
		return api.AppendResult{}, err
	}
	return r.core.produce.AppendToFeed(r.inTurn(ctx), record)
}

func contentBytes(c api.Content) int {
	bytes := len(c.Key) + len(c.Payload)
	for name, value := range c.Metadata {
		bytes += len(name) + len(value)
	}
	return bytes
}

// InRecord says which of a batch's records a refusal is about, in the words that AppendBatch uses.
func InRecord(err error, index, count int) error { return produce.InRecord(err, index, count) }
