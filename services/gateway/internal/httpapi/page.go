package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"iter"
	"strconv"
	"strings"
	"sync"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func (c *call) accepts(media string) bool { return strings.Contains(c.Header.Get("Accept"), media) }

// pageBody is a response of records, which are encoded as they are written.
type pageBody struct {
	media     string
	open, end []byte
	records   iter.Seq[api.Record]
	encode    func([]byte, api.Record) []byte
}

// jsonBody is an object of the records and the fields of info.
func jsonBody[Info any](records iter.Seq[api.Record], info Info) pageBody {
	fields, _ := json.Marshal(info) // plain data always encodes
	return pageBody{api.MediaJSON, []byte(`{"records":[`), append([]byte("],"), fields[1:]...), records, jsonRecords()}
}

// pageBuffers go back only after a write has succeeded, since one that failed may still be reading them.
var pageBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func takeBuffer() *bytes.Buffer {
	buffer := pageBuffers.Get().(*bytes.Buffer)
	buffer.Reset()
	return buffer
}

func (b pageBody) writeTo(w io.Writer) error {
	room := takeBuffer()
	room.Grow(2 * writeBytes)
	buffer := append(room.AvailableBuffer(), b.open...)
	for record := range b.records {
		if buffer = b.encode(buffer, record); len(buffer) >= writeBytes {
			if _, err := w.Write(buffer); err != nil {
				return gone(err)
			}
			buffer = buffer[:0]
		}
	}
	if _, err := w.Write(append(buffer, b.end...)); err != nil {
		return gone(err)
	}
	pageBuffers.Put(room)
	return nil
}

func (c *call) stream(body pageBody) error {
	if err := c.revoked(); err != nil {
		return err
	}
	defer c.boundWrites()()
	c.begin(body.media)
	return c.writePage(c.w, body)
}

// sendWhole states the body's length. So the client can make room for it at once, and after
// a Flush the connection has all that it needs.
func (c *call) sendWhole(body pageBody) error {
	whole := takeBuffer()
	_ = c.writePage(whole, body) // a buffer takes everything
	if err := cmp.Or(c.lease.Take(whole.Len()), c.revoked(), gone(c.Context().Err())); err != nil {
		return err
	}
	defer c.boundWrites()()
	c.begin(body.media)
	c.w.Header().Set("Content-Length", strconv.Itoa(whole.Len()))
	if _, err := whole.WriteTo(c.w); err != nil {
		return gone(err)
	}
	pageBuffers.Put(whole)
	return nil
}
