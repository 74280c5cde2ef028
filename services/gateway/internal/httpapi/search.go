package httpapi

import (
	"net/url"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

var searchRoutes = []route{
	get(api.RouteRecordLookup, feedReaders, (*API).lookup, openapi.Operation{
		Summary: "Read the record that has a Cursor", Response: api.Record{},
		Query: struct {
			Feed   string `json:"feed"`
			Cursor string `json:"cursor"`
		}{exampleFeed, exampleCursor},
	}),
	get(api.RouteRecordSearch, feedReaders, (*API).search, openapi.Operation{
		Summary: "Find records by key, event time or metadata", Query: api.Search{Feed: exampleFeed, MetadataKey: "trace"}, Response: api.Found{},
	}),
}

func (a *API) lookup(c *call) error {
	var f fields
	feed, cursor := f.name("feed", c.URL.Query().Get("feed")), f.name("cursor", c.URL.Query().Get("cursor"))
	if f.err == nil {
		f.err = c.holdFeed(feed)
	}
	if f.err != nil {
		return f.err
	}
	page, err := a.Consume.Lookup(c.Context(), feed, api.Cursor(cursor), c.lease)
	if err != nil {
		return err
	}
	return c.stream(pageBody{media: api.MediaJSON, records: page.Records(), encode: jsonRecords()})
}

func (a *API) search(c *call) error {
	query := c.URL.Query()
	paging, err := c.pageOf(query.Get("feed"))
	f := fields{err: err}
	request := api.Search{
		After: paging.After, MetadataKey: query.Get("metadata_key"),
		Key: f.queryBytes(query, "key_base64"), MetadataValue: f.queryBytes(query, "metadata_value_base64"),
		From: f.queryTime(query, "from_event_time_ns"), To: f.queryTime(query, "to_event_time_ns"),
	}
	if f.require("metadata_key", request.MetadataKey != "" || !query.Has("metadata_key")); query.Get("limit") != "" {
		request.Limit = max(paging.Limit, 1)
	}
	if f.err == nil {
		request.Feed, f.err = c.holdRead(paging.Feed, paging.After)
	}
	if f.err != nil {
		return f.err
	}
	page, info, err := a.Consume.Search(c.Context(), request, c.lease)
	if err != nil {
		return err
	}
	return c.stream(jsonBody(page.Records(), info))
}

// queryBytes is nil if the parameter is absent. A "+" that was not escaped arrives as a space.
func (f *fields) queryBytes(query url.Values, name string) []byte {
	if !query.Has(name) {
		return nil
	}
	return append([]byte{}, f.bytes(name, strings.ReplaceAll(query.Get(name), " ", "+"))...)
}

func (f *fields) queryTime(query url.Values, name string) *api.Nanos {
	if !query.Has(name) {
		return nil
	}
	at := new(api.Nanos)
	if err := at.UnmarshalJSON([]byte(query.Get(name))); err != nil && f.err == nil {
		f.err = api.Errorf(api.InvalidRequest, "%s: %v", name, err).WithRemedy("give nanoseconds since 1970")
	}
	return at
}
