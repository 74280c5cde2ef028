package httpapi

import (
	"cmp"
	"net/url"
	"strconv"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

var feedReaders = needing("read on the Feed")

var readRoutes = []route{
	get(api.RouteFeedRecords, feedReaders, listRecords, openapi.Operation{
		Summary: "Read a page of a Feed", Response: []api.Record{}, Gives: api.MediaFrames,
		Query: struct {
			Feed string `json:"feed"`
			pageQuery
		}{Feed: exampleFeed},
	}),
	post(api.RouteTemporaryFetch, feedReaders, fetch, openapi.Operation{
		Summary: "Read a page of a Feed, or wait for one", Response: api.Page{}, Gives: api.MediaFrames,
		Body: api.Fetch{Feed: exampleFeed, Limit: 10},
	}),
}

// pageQuery is the parameters that choose a page.
type pageQuery struct {
	After api.Cursor `json:"after,omitempty"`
	Limit int64      `json:"limit,omitempty"`
}

func parsePageQuery(query url.Values) (pageQuery, error) {
	text := cmp.Or(query.Get("limit"), "0")
	limit, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return pageQuery{}, api.Errorf(api.InvalidRequest, "the limit %.32q is not a whole number", text).
			WithRemedy("use one from 1 to %d", api.MaxPageRecords)
	}
	return pageQuery{After: api.Cursor(query.Get("after")), Limit: limit}, nil
}

func listRecords(c *call) error {
	query := c.URL.Query()
	paging, err := parsePageQuery(query)
	if err != nil {
		return err
	}
	page, err := c.core.Fetch(c.Context(), api.Fetch{Feed: query.Get("feed"), After: paging.After, Limit: paging.Limit})
	if err != nil {
		return err
	}
	return c.sendPage(page, bareArray)
}

func fetch(c *call) error {
	request, err := decode[api.Fetch](c)
	if err != nil {
		return err
	}
	page, err := c.core.Fetch(c.Context(), request)
	if err != nil {
		return err
	}
	return c.sendPage(page, pageObject)
}

// sendPage answers in frames if the client takes them, and else in JSON.
func (c *call) sendPage(page core.Page, asJSON func(core.Page) pageBody) error {
	if page.Sealed {
		c.w.Header().Set(api.HeaderSealed, "true")
	}
	if c.accepts(api.MediaFrames) {
		return c.stream(framesBody(page.Records, page.Next))
	}
	return c.stream(asJSON(page))
}

func bareArray(page core.Page) pageBody { return jsonBetween("[", page.Records, "]") }

func pageObject(page core.Page) pageBody {
	next, sealed := "null", ""
	if page.Next != "" {
		next = strconv.Quote(string(page.Next))
	}
	if page.Sealed {
		sealed = `,"sealed":true`
	}
	return jsonBetween(`{"records":[`, page.Records, `],"next_cursor":`+next+sealed+"}")
}
