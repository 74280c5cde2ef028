package httpapi

import (
	"encoding/base64"
	"mime"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/produce"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/frames"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

var (
	feedWriters   = needing("write on the Feed")
	exampleAppend = api.WriterAppend{RequestID: exampleID, Writer: "checkout", SessionEpoch: 1, Content: exampleContent}
)

var appendRoutes = []route{
	post(api.RouteWriterAppend, feedWriters, (*API).appendOne, openapi.Operation{
		Summary: "Append a record in a Writer's session", Body: exampleAppend, Response: api.AppendResult{},
	}),
	post(api.RouteWriterBatch, feedWriters, (*API).appendBatch, openapi.Operation{
		Summary: "Append records in order", Body: api.WriterBatch{Records: []api.WriterAppend{exampleAppend}}, Takes: api.MediaFrames, Response: api.BatchResult{},
	}),
	post(api.RouteFeedAppend, feedWriters, (*API).appendToFeed, openapi.Operation{
		Summary: "Append a record without a Writer", Response: api.AppendResult{},
		Body: api.FeedAppend{RequestID: exampleID, Feed: exampleFeed, WriterSessionID: exampleID, WriterEpoch: 1, Sequence: 1, Content: exampleContent},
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

// fields converts an appendJSON's fields, and keeps the first fault.
type fields struct {
	err       error
	textBytes int
}

func (f *fields) require(name string, present bool) {
	if !present && f.err == nil {
		f.err = api.Errorf(api.InvalidRequest, "the field %s is missing", name).WithRemedy("see docs/api.md for what the route takes")
	}
}

func (f *fields) name(name, value string) string {
	f.require(name, value != "")
	return value
}

func (f *fields) number(name string, value *uint64) uint64 {
	if f.require(name, value != nil); value == nil {
		return 0
	}
	return *value
}

func (f *fields) id(name, text string) uuid.UUID {
	id, err := uuid.Parse(f.name(name, text))
	if err != nil && f.err == nil {
		f.err = api.Errorf(api.InvalidRequest, "%s is %.64q, which is not a UUID", name, text).WithRemedy("send one such as %s", uuid.NewString())
	}
	return id
}

func (f *fields) bytes(name, text string) []byte {
	f.textBytes += len(text)
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil && f.err == nil {
		f.err = api.Errorf(api.InvalidRequest, "%.100s is not valid base64: %v", name, err).WithRemedy("use the standard alphabet, with padding")
	}
	return decoded
}

func (f *fields) content(r appendJSON) api.Content {
	content := api.Content{Key: f.bytes("key_base64", r.Key), EventTime: r.EventTime}
	// A misspelt field must not be acknowledged as an empty record.
	if f.require("payload_base64", r.Payload != nil); r.Payload != nil {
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
		RequestID: f.id("request_id", r.RequestID), Writer: f.name("writer", r.Writer),
		SessionEpoch: f.number("session_epoch", r.SessionEpoch), Content: f.content(r),
	}
}

func (a *API) appendOne(c *call) error {
	request, err := decodeAppend[appendJSON](c)
	f := fields{err: err}
	record := f.writerAppend(request)
	if f.err != nil {
		return f.err
	}
	results, err := a.Produce.AppendByWriters(c.Context(), c.caller, []api.WriterAppend{record})
	if err != nil {
		return err
	}
	return reply(c, results[0], nil)
}

func (a *API) appendToFeed(c *call) error {
	r, err := decodeAppend[appendJSON](c)
	f := fields{err: err}
	record := api.FeedAppend{
		RequestID: f.id("request_id", r.RequestID), Feed: f.name("feed", r.Feed),
		WriterSessionID: f.id("writer_session_id", r.WriterSessionID), WriterEpoch: f.number("writer_epoch", r.WriterEpoch),
		Sequence: f.number("sequence", r.Sequence), Content: f.content(r),
	}
	if f.err != nil {
		return f.err
	}
	if err := c.permitName(api.Write, record.Feed); err != nil {
		return err
	}
	result, err := a.Produce.AppendToFeed(c.Context(), record)
	return reply(c, result, err)
}

func (a *API) appendBatch(c *call) error {
	read := readJSONBatch
	if media, _, _ := mime.ParseMediaType(c.Header.Get("Content-Type")); media == api.MediaFrames {
		read = readFramesBatch
	}
	records, err := read(c)
	if err != nil {
		return err
	}
	if len(records) == 0 || len(records) > api.MaxBatchRecords {
		return api.Errorf(api.InvalidRequest, "the batch has %d records", len(records)).WithRemedy("send from 1 to %d", api.MaxBatchRecords)
	}
	results, err := a.Produce.AppendByWriters(c.Context(), c.caller, records)
	return reply(c, api.BatchResult{Results: results, Feedback: produce.BatchFeedback(results)}, err)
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
		if records[i] = f.writerAppend(r); f.err != nil {
			return nil, produce.InRecord(f.err, i, len(records))
		}
	}
	if f.textBytes > api.MaxBatchTextBytes {
		return nil, api.Errorf(api.InvalidRequest, "the batch has %d bytes of base64, over the limit of %d", f.textBytes, api.MaxBatchTextBytes).
			WithRemedy("split it into smaller batches")
	}
	return records, nil
}

func readFramesBatch(c *call) ([]api.WriterAppend, error) {
	body, err := c.body(maxAppendBodyBytes)
	if err != nil {
		return nil, err
	}
	records, err := frames.ParseAppends(body)
	if err != nil {
		return nil, api.Errorf(api.InvalidRequest, "the binary batch is malformed: %v", err).WithRemedy("check the encoder, or send the batch as JSON")
	}
	return records, nil
}
