package httpapi

import (
	"mime"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/frames"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

var (
	feedWriters   = needing("write on the Feed")
	exampleAppend = api.WriterAppend{RequestID: exampleID, Writer: "checkout", SessionEpoch: 1, Content: exampleContent}
)

var appendRoutes = []route{
	post(api.RouteWriterAppend, feedWriters, withinQuota(appendOne), openapi.Operation{
		Summary: "Append a record in a Writer's session", Body: exampleAppend, Response: api.AppendResult{},
	}),
	post(api.RouteWriterBatch, feedWriters, withinQuota(appendBatch), openapi.Operation{
		Summary: "Append records in order", Response: api.BatchResult{},
		Body: api.WriterBatch{Records: []api.WriterAppend{exampleAppend}}, Takes: api.MediaFrames,
	}),
	post(api.RouteFeedAppend, feedWriters, withinQuota(appendToFeed), openapi.Operation{
		Summary: "Append a record without a Writer", Response: api.AppendResult{},
		Body: api.FeedAppend{
			RequestID: exampleID, Feed: exampleFeed, Content: exampleContent,
			WriterSessionID: exampleID, WriterEpoch: 1, Sequence: 1,
		},
	}),
}

// appendJSON is any route's record as it was sent. Its fields stay text, and
// its numbers pointers, so that a refusal can name the one at fault.
type appendJSON struct {
	RequestID string            `json:"request_id"`
	Key       string            `json:"key_base64"`
	Payload   *string           `json:"payload_base64"`
	Metadata  map[string]string `json:"metadata_base64"`
	EventTime *api.Nanos        `json:"event_time_ns"`

	Writer       string  `json:"writer"`
	SessionEpoch *uint64 `json:"session_epoch"`

	Feed            string  `json:"feed"`
	WriterSessionID string  `json:"writer_session_id"`
	WriterEpoch     *uint64 `json:"writer_epoch"`
	Sequence        *uint64 `json:"sequence"`
}

func (f *fields) content(r appendJSON) api.Content {
	content := api.Content{Key: f.bytes("key_base64", r.Key), EventTime: r.EventTime}
	// A misspelt field must not be acknowledged as an empty record.
	f.require("payload_base64", r.Payload != nil)
	if r.Payload != nil {
		content.Payload = f.bytes("payload_base64", *r.Payload)
	}
	if len(r.Metadata) > 0 {
		content.Metadata = make(map[string][]byte, len(r.Metadata))
		for name, text := range r.Metadata {
			content.Metadata[name] = f.bytes("metadata_base64."+name, text)
		}
	}
	return content
}

func (f *fields) writerAppend(r appendJSON) api.WriterAppend {
	return api.WriterAppend{
		RequestID:    f.id("request_id", r.RequestID),
		Writer:       f.name("writer", r.Writer),
		SessionEpoch: f.number("session_epoch", r.SessionEpoch),
		Content:      f.content(r),
	}
}

func appendOne(c *call) error {
	request, err := decodeAppend[appendJSON](c)
	f := fields{err: err}
	record := f.writerAppend(request)
	if f.err != nil {
		return f.err
	}
	result, err := c.core.Append(c.Context(), record)
	return reply(c, result, err)
}

func appendToFeed(c *call) error {
	r, err := decodeAppend[appendJSON](c)
	f := fields{err: err}
	record := api.FeedAppend{
		RequestID:       f.id("request_id", r.RequestID),
		Feed:            f.name("feed", r.Feed),
		WriterSessionID: f.id("writer_session_id", r.WriterSessionID),
		WriterEpoch:     f.number("writer_epoch", r.WriterEpoch),
		Sequence:        f.number("sequence", r.Sequence),
		Content:         f.content(r),
	}
	if f.err != nil {
		return f.err
	}
	result, err := c.core.AppendToFeed(c.Context(), record)
	return reply(c, result, err)
}

func appendBatch(c *call) error {
	read := readJSONBatch
	if media, _, _ := mime.ParseMediaType(c.Header.Get("Content-Type")); media == api.MediaFrames {
		read = readFramesBatch
	}
	records, err := read(c)
	if err != nil {
		return err
	}
	result, err := c.core.AppendBatch(c.Context(), records)
	return reply(c, result, err)
}

func readJSONBatch(c *call) ([]api.WriterAppend, error) {
	request, err := decodeAppend[struct {
		Records []appendJSON `json:"records"`
	}](c)
	if err != nil {
		return nil, err
	}
	var f fields
	records := make([]api.WriterAppend, len(request.Records))
	for i, r := range request.Records {
		records[i] = f.writerAppend(r)
		if f.err != nil {
			return nil, core.InRecord(f.err, i, len(records))
		}
	}
	if f.textBytes > api.MaxBatchTextBytes {
		const cause = "the batch has %d bytes of base64, over the limit of %d"
		return nil, api.Errorf(api.InvalidRequest, cause, f.textBytes, api.MaxBatchTextBytes).
			WithRemedy("split it into smaller batches")
	}
	return records, nil
}

func readFramesBatch(c *call) ([]api.WriterAppend, error) {
	body, err := c.body(maxAppendBodyBytes)
	if err != nil {
		return nil, err
	}
	if err := c.core.ReserveDecoding(c.Context(), len(body), frames.CountItems(body)); err != nil {
		return nil, err
	}
	records, err := frames.ParseAppends(body)
	if err != nil {
		return nil, api.Errorf(api.InvalidRequest, "the binary batch is malformed: %v", err).
			WithRemedy("check the encoder, or send the batch as JSON")
	}
	return records, nil
}
