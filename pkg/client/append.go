package client

import (
	"context"
	"net/http"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

var (
	appendRoute = route[api.WriterAppend, api.AppendResult]{
		method: http.MethodPost, path: api.RouteWriterAppend, writes: true,
	}
	batchRoute = route[api.WriterBatch, api.BatchResult]{
		method: http.MethodPost, path: api.RouteWriterBatch, writes: true,
	}
	feedAppendRoute = route[api.FeedAppend, api.AppendResult]{
		method: http.MethodPost, path: api.RouteFeedAppend, writes: true,
	}
)

// Append writes one record through a Writer's session, and returns once it is
// synced on two of three replicas.
//
// A zero RequestID is filled in. Set it yourself to be able to settle an
// api.Unknown outcome by calling again.
func (c *Client) Append(ctx context.Context, record api.WriterAppend) (api.AppendResult, error) {
	completeRecord(&record.RequestID, &record.Content)
	return appendRoute.call(ctx, c, record)
}

// AppendBatch is Append for up to api.MaxBatchRecords, in order. It is not atomic:
// records ahead of one that is refused stay written, and so may later ones of other keys.
// To send the rest again safely, set each RequestID yourself.
func (c *Client) AppendBatch(ctx context.Context, records []api.WriterAppend) (api.BatchResult, error) {
	records = slices.Clone(records)
	for i := range records {
		completeRecord(&records[i].RequestID, &records[i].Content)
	}
	return batchRoute.call(ctx, c, api.WriterBatch{Records: records})
}

// AppendToFeed is Append without a Writer. A zero WriterSessionID makes the record
// a session of its own, which needs no Sequence.
func (c *Client) AppendToFeed(ctx context.Context, record api.FeedAppend) (api.AppendResult, error) {
	completeRecord(&record.RequestID, &record.Content)
	if record.WriterSessionID == uuid.Nil {
		// Derived, so that a call repeated with the same RequestID is the same record.
		record.WriterSessionID = uuid.NewSHA1(record.RequestID, nil)
		record.WriterEpoch = max(record.WriterEpoch, 1)
		record.Sequence = max(record.Sequence, 1)
	}
	return feedAppendRoute.call(ctx, c, record)
}

// completeRecord fills in a record's id, and keeps an empty payload from being sent as null.
func completeRecord(id *uuid.UUID, content *api.Content) {
	fillID(id)
	if content.Payload == nil {
		content.Payload = []byte{}
	}
}

// fillID makes ids that rise with time. Those lie together in a Feed's index, where
// they are cheaper to look up and to add than random ones.
func fillID(id *uuid.UUID) {
	if *id == uuid.Nil {
		*id = uuid.Must(uuid.NewV7())
	}
}
