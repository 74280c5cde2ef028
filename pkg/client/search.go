package client

import (
	"context"
	"encoding/base64"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func getWith[Response any](ctx context.Context, c *Client, path string, query url.Values) (Response, error) {
	return route[none, Response]{method: http.MethodGet, path: path + "?" + query.Encode()}.call(ctx, c, none{})
}

// LookupRecord returns the record of a Feed that has the Cursor.
func (c *Client) LookupRecord(ctx context.Context, feed string, cursor api.Cursor) (api.Record, error) {
	return getWith[api.Record](ctx, c, api.RouteRecordLookup, url.Values{"feed": {feed}, "cursor": {string(cursor)}})
}

// Search yields the records that pass the filters, up to the Feed's present end. The
// gateway reads all of them to find these. Limit sizes each request. An error is yielded last.
func (c *Client) Search(ctx context.Context, search api.Search) iter.Seq2[api.Record, error] {
	return func(yield func(api.Record, error) bool) {
		query := searchQuery(search)
		for {
			found, err := getWith[api.Found](ctx, c, api.RouteRecordSearch, query)
			if err != nil {
				yield(api.Record{}, err)
				return
			}
			for _, record := range found.Records {
				if !yield(record, nil) {
					return
				}
			}
			if found.NextAfter == nil {
				return
			}
			query.Set("after", string(*found.NextAfter))
			query.Del("feed") // the Cursor names it, through any rename
		}
	}
}

func searchQuery(s api.Search) url.Values {
	query := url.Values{"feed": {s.Feed}, "after": {string(s.After)}}
	if s.Limit != 0 {
		query.Set("limit", strconv.FormatInt(s.Limit, 10))
	}
	if s.MetadataKey != "" {
		query.Set("metadata_key", s.MetadataKey)
	}
	for name, value := range map[string][]byte{"key_base64": s.Key, "metadata_value_base64": s.MetadataValue} {
		if value != nil {
			query.Set(name, base64.StdEncoding.EncodeToString(value))
		}
	}
	for name, at := range map[string]*api.Nanos{"from_event_time_ns": s.From, "to_event_time_ns": s.To} {
		if at != nil {
			query.Set(name, strconv.FormatInt(int64(*at), 10))
		}
	}
	return query
}
