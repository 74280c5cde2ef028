package httpapi

import (
	"strconv"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/frames"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

// writeBytes of a page are encoded before they are written, so that a page is
// never held a second time in its encoded form.
const writeBytes = 128 << 10

var feedReaders = needing("read on the Feed")

var readRoutes = []route{
	get(api.RouteFeedRecords, feedReaders, (*API).listRecords, openapi.Operation{
		Summary: "Read a page of a Feed", Response: []api.Record{}, Gives: api.MediaFrames,
		Query: struct {
			Feed string `json:"feed"`
			pageQuery
		}{Feed: exampleFeed},
	}),
	post(api.RouteTemporaryFetch, feedReaders, (*API).fetch, openapi.Operation{
		Summary: "Read a page of a Feed, or wait for one", Body: api.Fetch{Feed: exampleFeed, Limit: 10}, Response: api.Page{}, Gives: api.MediaFrames,
	}),
}

// pageQuery is what pageOf reads.
type pageQuery struct {
	After api.Cursor `json:"after,omitempty"`
	Limit int64      `json:"limit,omitempty"`
}

func (c *call) pageOf(feed string) (request api.Fetch, err error) {
	query := c.URL.Query()
	request = api.Fetch{Feed: feed, After: api.Cursor(query.Get("after"))}
	if text := query.Get("limit"); text != "" {
		if request.Limit, err = strconv.ParseInt(text, 10, 64); err != nil {
			return request, api.Errorf(api.InvalidRequest, "the limit %.32q is not a whole number", text).WithRemedy("use one from 1 to %d", api.MaxPageRecords)
		}
	}
	return request, nil
}

// envelope gives the JSON before and after a page's records.
type envelope func(*consume.Page) (open, end string)

func bareArray(*consume.Page) (open, end string) { return "[", "]" }

func pageObject(page *consume.Page) (open, end string) {
	next, sealed := "null", ""
	if page.Next() != "" {
		next = strconv.Quote(string(page.Next()))
	}
	if page.Sealed() {
		sealed = `,"sealed":true`
	}
	return `{"records":[`, `],"next_cursor":` + next + sealed + "}"
}

func (a *API) listRecords(c *call) error {
	request, err := c.pageOf(c.URL.Query().Get("feed"))
	if err != nil {
		return err
	}
	return a.servePage(c, request, bareArray)
}

func (a *API) fetch(c *call) error {
	request, err := decode[api.Fetch](c)
	if err != nil {
		return err
	}
	return a.servePage(c, request, pageObject)
}

func (a *API) servePage(c *call, request api.Fetch, envelope envelope) (err error) {
	request.Feed, err = c.holdRead(request.Feed, request.After)
	if err != nil {
		return err
	}
	page, err := a.Consume.Fetch(c.Context(), request, c.lease)
	if err != nil {
		return err
	}
	return c.sendPage(page, envelope)
}

// sendPage answers in frames if the client takes them, and else in JSON.
func (c *call) sendPage(page *consume.Page, envelope envelope) error {
	if page.Sealed() && c.revoked() == nil {
		c.w.Header().Set(api.HeaderSealed, "true")
	}
	if c.accepts(api.MediaFrames) {
		return c.stream(pageBody{api.MediaFrames, frames.AppendPageHeader(nil, page.Len(), page.Next()), nil, page.Records(), frames.AppendRecord})
	}
	open, end := envelope(page)
	return c.stream(pageBody{api.MediaJSON, []byte(open), []byte(end), page.Records(), jsonRecords()})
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
