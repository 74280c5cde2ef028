package httpapi

import (
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

var searchRoutes = []route{
	get(api.RouteRecordLookup, feedReaders, lookupRecord, openapi.Operation{
		Summary: "Read the record that has a Cursor", Response: api.Record{},
		Query: struct {
			Feed   string `json:"feed"`
			Cursor string `json:"cursor"`
		}{exampleFeed, exampleCursor},
	}),
	get(api.RouteRecordSearch, feedReaders, search, openapi.Operation{
		Summary: "Find records by key, event time or metadata", Response: api.Found{},
		Query: api.Search{Feed: exampleFeed, MetadataKey: "trace"},
	}),
	post(api.RouteRecordQuery, feedReaders, queryRecords, openapi.Operation{
		Summary: "Read a page of the records that have a key or meet a condition", Response: api.Matches{},
		Body: api.QueryRecords{Feed: exampleFeed, Where: `key != ""`, Reverse: true, Limit: 10},
	}),
}

func queryRecords(c *call) error {
	request, err := decode[api.QueryRecords](c)
	if err != nil {
		return err
	}
	page, err := c.core.QueryRecords(c.Context(), request)
	if err != nil {
		return err
	}
	return c.stream(jsonBody(page.Records, page.Info))
}

func lookupRecord(c *call) error {
	query := c.URL.Query()
	record, err := c.core.LookupRecord(c.Context(), query.Get("feed"), api.Cursor(query.Get("cursor")))
	if err != nil {
		return err
	}
	return c.stream(jsonBetween("", record, ""))
}

func search(c *call) error {
	query := c.URL.Query()
	paging, err := parsePageQuery(query)
	f := fields{err: err}
	request := api.Search{
		Feed:          query.Get("feed"),
		After:         paging.After,
		MetadataKey:   query.Get("metadata_key"),
		Key:           f.queryBytes(query, "key_base64"),
		MetadataValue: f.queryBytes(query, "metadata_value_base64"),
		From:          f.queryTime(query, "from_event_time_ns"),
		To:            f.queryTime(query, "to_event_time_ns"),
	}
	f.require("metadata_key", request.MetadataKey != "" || !query.Has("metadata_key"))
	if f.err != nil {
		return f.err
	}
	if query.Get("limit") != "" {
		request.Limit = max(paging.Limit, 1)
	}
	page, err := c.core.Search(c.Context(), request)
	if err != nil {
		return err
	}
	return c.stream(jsonBody(page.Records, page.Info))
}
