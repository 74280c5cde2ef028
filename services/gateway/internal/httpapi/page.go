package httpapi

import (
	"cmp"
	"encoding/json"
	"io"
	"iter"
	"strconv"
	"strings"
	"sync"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/frames"
)

// writeBytes of a page are encoded before they are written, so that a page is
// never held a second time in its encoded form.
const writeBytes = 128 << 10

func (c *call) accepts(media string) bool { return strings.Contains(c.Header.Get("Accept"), media) }

// pageBody is a response of records, which are encoded as they are written.
type pageBody struct {
	media     string
	open, end []byte
	records   iter.Seq[api.Record]
	encode    func([]byte, api.Record) []byte
}

// jsonBody is an object of the records and the fields of info.
func jsonBody[Info any](records core.Records, info Info) pageBody {
	fields, _ := json.Marshal(info) // plain data always encodes
	return jsonBetween(`{"records":[`, records, "],"+string(fields[1:]))
}

// jsonBetween is the records in JSON, with commas between them, and the given text around them.
func jsonBetween(open string, records core.Records, end string) pageBody {
	return pageBody{
		media: api.MediaJSON, open: []byte(open), end: []byte(end), records: records.All, encode: jsonRecords(),
	}
}

// jsonRecords returns an encoder for the elements of one array.
func jsonRecords() func([]byte, api.Record) []byte {
	separator := ""
	noMetadata := map[string][]byte{}
	// The encoder takes a pointer, so one variable for all records saves an allocation for each.
	var record api.Record
	return func(to []byte, next api.Record) []byte {
		record = next
		if record.Metadata == nil {
			record.Metadata = noMetadata
		}
		to, _ = fastjson.Append(append(to, separator...), &record, fastjson.SortMapKeys) // plain data always encodes
		separator = ","
		return to
	}
}

// framesBody is a page in the protocol's binary encoding.
func framesBody(records core.Records, next api.Cursor) pageBody {
	header := frames.AppendPageHeader(nil, records.Count, next)
	return pageBody{media: api.MediaFrames, open: header, records: records.All, encode: frames.AppendRecord}
}

// orEmpty is the empty Cursor for nil.
func orEmpty(cursor *api.Cursor) api.Cursor {
	if cursor == nil {
		return ""
	}
	return *cursor
}

// Buffers go back only after a write has succeeded, since one that failed may still be reading them.
var pageBuffers = sync.Pool{New: func() any { return new([2 * writeBytes]byte) }}

func (b pageBody) writeTo(w io.Writer) error {
	room := pageBuffers.Get().(*[2 * writeBytes]byte)
	buffer := room[:0]
	buffer = append(buffer, b.open...)
	for record := range b.records {
		buffer = b.encode(buffer, record)
		if len(buffer) >= writeBytes {
			if _, err := w.Write(buffer); err != nil {
				return connectionError(err)
			}
			buffer = buffer[:0]
		}
	}
	if _, err := w.Write(append(buffer, b.end...)); err != nil {
		return connectionError(err)
	}
	pageBuffers.Put(room)
	return nil
}

// stream writes the body as it is encoded.
func (c *call) stream(body pageBody) error {
	defer c.boundWrites()()
	c.begin(body.media)
	return c.writePage(c.w, body)
}

// sendWhole states the body's length. So the client can make room for it at once, and after
// a Flush the connection has all that it needs.
func (c *call) sendWhole(body func() pageBody) error {
	whole := &heldBody{
		reserve: c.core.ReserveOutput,
		encode:  func(w io.Writer) error { return c.writePage(w, body()) },
	}
	if err := cmp.Or(whole.encode(whole), connectionError(c.Context().Err())); err != nil {
		return err
	}
	defer c.boundWrites()()
	c.begin(body().media)
	c.w.Header().Set("Content-Length", strconv.Itoa(whole.size))
	return whole.sendTo(c.w)
}

// heldBody measures what encode writes to it, and keeps that if there is memory at hand. If there is none it encodes
// a second time, so a page that could be gathered can always be sent.
type heldBody struct {
	reserve func(bytes int) error
	encode  func(io.Writer) error

	size    int
	parts   wire.Frame
	dropped bool
}

func (b *heldBody) Write(p []byte) (int, error) {
	b.size += len(p)
	b.dropped = b.dropped || b.reserve(wire.Room(max(len(p), 1))) != nil
	if b.dropped {
		b.parts = nil
	} else {
		b.parts = append(b.parts, append(wire.Borrow(max(len(p), 1)), p...))
	}
	return len(p), nil
}

func (b *heldBody) sendTo(w io.Writer) error {
	if b.dropped {
		return b.encode(w)
	}
	if _, err := b.parts.WriteTo(w); err != nil {
		return connectionError(err)
	}
	for _, part := range b.parts {
		wire.Return(part)
	}
	return nil
}
