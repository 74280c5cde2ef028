package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"iter"
	"strconv"
	"strings"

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

func (b pageBody) writeTo(w io.Writer) error {
	buffer := b.open
	for record := range b.records {
		if buffer = b.encode(buffer, record); len(buffer) >= writeBytes {
			if _, err := w.Write(buffer); err != nil {
				return gone(err)
			}
			buffer = buffer[:0]
		}
	}
	_, err := w.Write(append(buffer, b.end...))
	return gone(err)
}

func (c *call) stream(body pageBody) error {
	if err := c.revoked(); err != nil {
		return err
	}
	defer c.boundWrites()()
	c.begin(body.media)
	return c.writePage(c.w, body)
}

// sendWhole returns nil only once the connection has taken all of the body. It states
// the length, so that nothing remains to be written after the handler returns.
func (c *call) sendWhole(body pageBody) error {
	var whole bytes.Buffer
	_ = c.writePage(&whole, body) // a buffer takes everything
	if err := cmp.Or(c.lease.Take(whole.Cap()), c.revoked(), gone(c.Context().Err())); err != nil {
		return err
	}
	defer c.boundWrites()()
	c.begin(body.media)
	c.w.Header().Set("Content-Length", strconv.Itoa(whole.Len()))
	_, err := whole.WriteTo(c.w)
	return cmp.Or(gone(err), c.Flush())
}
