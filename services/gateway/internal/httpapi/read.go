package httpapi

import (
	"strconv"
	"strings"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/consume"
	"github.com/whitewater-go/whitewater/services/gateway/internal/frames"
)

// writeBytes of a page are encoded before they are written, so that a page is
// never held a second time in its encoded form.
const writeBytes = 128 << 10

func (a *API) listRecords(c *call) error {
	query := c.URL.Query()
	request := api.Fetch{Feed: query.Get("feed"), After: api.Cursor(query.Get("after"))}
	if text := query.Get("limit"); text != "" {
		var err error
		if request.Limit, err = strconv.ParseInt(text, 10, 64); err != nil {
			return api.Errorf(api.InvalidRequest, "the limit %.32q is not a whole number", text).WithRemedy("use one from 1 to %d", api.MaxPageRecords)
		}
	}
	return a.servePage(c, request, func(*consume.Page) (open, end string) { return "[", "]" })
}

func (a *API) fetch(c *call) error {
	request, err := decode[api.Fetch](c)
	if err != nil {
		return err
	}
	return a.servePage(c, request, func(page *consume.Page) (open, end string) {
		next := "null"
		if page.Next() != "" {
			next = strconv.Quote(string(page.Next()))
		}
		return `{"records":[`, `],"next_cursor":` + next + "}"
	})
}

// servePage answers in frames if the client takes them, and else in JSON, with
// the records between what envelope gives.
func (a *API) servePage(c *call, request api.Fetch, envelope func(*consume.Page) (open, end string)) error {
	var f fields
	if f.name("feed", request.Feed); f.err != nil {
		return f.err
	}
	page, err := a.Consume.Fetch(c.Context(), request, c.lease)
	if err != nil {
		return err
	}
	if strings.Contains(c.Header.Get("Accept"), api.MediaFrames) {
		c.begin(api.MediaFrames)
		return c.writeRecords(page, frames.AppendPageHeader(nil, page.Len(), page.Next()), frames.AppendRecord, "")
	}
	c.begin(api.MediaJSON)
	open, end := envelope(page)
	return c.writeRecords(page, []byte(open), jsonRecords(), end)
}

func (c *call) writeRecords(page *consume.Page, buffer []byte, encode func([]byte, api.Record) []byte, end string) error {
	defer c.boundWrites()()
	for record := range page.Records() {
		if buffer = encode(buffer, record); len(buffer) >= writeBytes {
			if _, err := c.w.Write(buffer); err != nil {
				return gone(err)
			}
			buffer = buffer[:0]
		}
	}
	_, err := c.w.Write(append(buffer, end...))
	return gone(err)
}

// jsonRecords returns an encoder for the elements of one array.
func jsonRecords() func([]byte, api.Record) []byte {
	separator, none := "", map[string][]byte{}
	var record api.Record
	return func(to []byte, next api.Record) []byte {
		if record = next; record.Metadata == nil {
			record.Metadata = none
		}
		to, _ = fastjson.Append(append(to, separator...), &record, fastjson.SortMapKeys) // plain data always encodes
		separator = ","
		return to
	}
}
