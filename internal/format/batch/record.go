package batch

import (
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A record's body is:
//
//	u8 flags | request id[16]? | i64 event time? | blob key
//	| uvarint n | n × (blob name, blob value), by name | payload
//
// Equal records have equal bodies, which is how a retry is compared.
const (
	hasRequestID = 1 << iota
	hasEventTime
)

// Record is one record as its writer sent it.
type Record struct {
	// RequestID is zero on the stream path.
	RequestID uuid.UUID
	api.Content
}

// FrameBytes is the length of the content's FSR2 frame body, which is what
// api.MaxRecordBytes limits.
func FrameBytes(c api.Content) int {
	const fixed, perEntry = 70, 6
	size := fixed + len(c.Key) + len(c.Payload)
	for name, value := range c.Metadata {
		size += perEntry + len(name) + len(value)
	}
	return size
}

// Check refuses content that breaks a limit of the protocol.
func Check(c api.Content) error {
	if len(c.Key) == 0 {
		return api.Errorf(api.InvalidRequest, "the record's key is empty").
			WithRemedy("give every record a key: it decides which records stay in order")
	}
	if len(c.Metadata) > api.MaxMetadataEntries {
		return api.Errorf(api.InvalidRequest, "the record has %d metadata entries", len(c.Metadata)).
			WithRemedy("keep to %d", api.MaxMetadataEntries)
	}
	for name := range c.Metadata {
		if len(name) > api.MaxMetadataName || !utf8.ValidString(name) {
			return api.Errorf(api.InvalidRequest, "the metadata name %.32q is too long or not UTF-8", name).
				WithRemedy("keep names to %d bytes of UTF-8", api.MaxMetadataName)
		}
	}
	if size := FrameBytes(c); size > api.MaxRecordBytes {
		return api.Errorf(api.InvalidRequest,
			"the record is %d bytes when encoded, over the limit of %d", size, api.MaxRecordBytes).
			WithRemedy("split it, or store the content elsewhere and write a reference")
	}
	return nil
}

func (r Record) appendTo(e wire.Encoder) wire.Encoder {
	flagsAt := len(e)
	e = e.U8(0)
	if r.RequestID != uuid.Nil {
		e[flagsAt] |= hasRequestID
		e = e.UUID(r.RequestID)
	}
	if r.EventTime != nil {
		e[flagsAt] |= hasEventTime
		e = e.U64(uint64(*r.EventTime))
	}
	e = e.Blob(r.Key).Count(len(r.Metadata))
	if len(r.Metadata) > 0 {
		for _, name := range slices.Sorted(maps.Keys(r.Metadata)) {
			e = e.Blob([]byte(name)).Blob(r.Metadata[name])
		}
	}
	return e.Bytes(r.Payload)
}

// decodeBody sets what a body holds: the request id as the MessageID, and the EventTime
// only if there is one. The record's bytes are the body's own.
func decodeBody(body []byte, r *api.Record) error {
	d := wire.Decode(body)
	flags := d.U8()
	if flags&^(hasRequestID|hasEventTime) != 0 {
		return fmt.Errorf("unknown flags %#x", flags)
	}
	r.MessageID = uuid.Nil
	if flags&hasRequestID != 0 {
		r.MessageID = d.UUID()
	}
	if flags&hasEventTime != 0 {
		r.EventTime = api.Nanos(d.U64())
	}
	r.Key = d.Blob()
	n := d.Count(2)
	if n > api.MaxMetadataEntries {
		return fmt.Errorf("%d metadata entries", n)
	}
	r.Metadata = nil
	if n > 0 {
		r.Metadata = make(map[string][]byte, n)
		for range n {
			name := string(d.Blob())
			r.Metadata[name] = d.Blob()
		}
	}
	r.Payload = d.Rest()
	return d.Finish()
}

// Content decodes all that its writer put into record i but the event time. Its bytes are the batch's own.
func (b Batch) Content(i int) api.Content {
	var r api.Record
	_ = decodeBody(b.Body(i), &r) // only batches that decode are ever committed
	return api.Content{Key: r.Key, Payload: r.Payload, Metadata: r.Metadata}
}

// Key is record i's key.
func (b Batch) Key(i int) []byte {
	d := wire.Decode(b.Body(i))
	flags := d.U8()
	if flags&hasRequestID != 0 {
		d.UUID()
	}
	if flags&hasEventTime != 0 {
		d.U64()
	}
	return d.Blob()
}
