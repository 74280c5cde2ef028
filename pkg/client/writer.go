package client

import (
	"context"
	"sync"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Writer appends through one session of a named Writer. Only the newest session of
// a name can append: once another is opened, this one fails with api.StaleEpoch and
// nothing more of it is ever committed.
//
// It is safe for concurrent use. Appends that overlap have no order among themselves.
type Writer struct {
	client *Client
	name   string

	mu    sync.Mutex
	epoch uint64
}

// OpenWriter opens a session of the named Writer, first creating the Writer on the
// Feed if there is none. It returns once earlier sessions are fenced, so a read that
// starts afterwards sees all that they will ever have written.
func (c *Client) OpenWriter(ctx context.Context, name, feed string) (*Writer, error) {
	if err := c.do(ctx, api.CreateWriter{Name: name, Feed: feed, IfNotExists: true}); err != nil {
		return nil, err
	}
	w := &Writer{client: c, name: name}
	if err := w.Reopen(ctx); err != nil {
		return nil, err
	}
	return w, nil
}

// Reopen takes the name back with a new session, fencing whoever holds it. A Writer
// never does this by itself, or two instances would fence each other for ever.
func (w *Writer) Reopen(ctx context.Context) error {
	row, err := RunOne[api.Writer](ctx, w.client, api.OpenWriterSession{Writer: w.name})
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.epoch = max(w.epoch, row.SessionEpoch) // overlapping calls may return out of order
	return nil
}

// Epoch is the number of the session that the Writer appends through.
func (w *Writer) Epoch() uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.epoch
}

// Append writes one record, and returns once it is synced on two of three replicas.
func (w *Writer) Append(ctx context.Context, content api.Content) (api.AppendResult, error) {
	return w.AppendOnce(ctx, uuid.Nil, content)
}

// AppendOnce is Append under a request id of your own. Calling it again with the
// same id and content settles an api.Unknown outcome, even after Reopen.
func (w *Writer) AppendOnce(ctx context.Context, requestID uuid.UUID, content api.Content) (api.AppendResult, error) {
	record := api.WriterAppend{RequestID: requestID, Writer: w.name, SessionEpoch: w.Epoch(), Content: content}
	return w.client.Append(ctx, record)
}

// AppendBatch is Append for up to api.MaxBatchRecords, in order. It is not atomic:
// records ahead of one that is refused stay written.
func (w *Writer) AppendBatch(ctx context.Context, contents ...api.Content) (api.BatchResult, error) {
	records := make([]api.WriterAppend, len(contents))
	epoch := w.Epoch()
	for i, content := range contents {
		records[i] = api.WriterAppend{Writer: w.name, SessionEpoch: epoch, Content: content}
	}
	return w.client.AppendBatch(ctx, records)
}

// Revoke ends the session. It is refused if another has been opened since, which it
// leaves alone. A Writer holds nothing that needs releasing, so this is optional.
func (w *Writer) Revoke(ctx context.Context) error {
	return w.client.do(ctx, api.RevokeWriterSession{Writer: w.name, SessionEpoch: w.Epoch()})
}
