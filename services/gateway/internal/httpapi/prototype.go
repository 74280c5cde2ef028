package httpapi

import (
	"net/http"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

const (
	exampleStream        = "/shop/orders"
	maxPrototypePageSize = 10_000
)

var (
	prototypeReaders = needing("read on " + api.PrototypeDomain + ".*").orOpen()
	prototypeWriters = needing("write on " + api.PrototypeDomain + ".*").orOpen()
)

var prototypeRoutes = []route{
	post(api.RouteStreams, prototypeWriters, createPrototype, openapi.Operation{
		Summary: "Create a prototype stream, unless it is there", Response: api.Stream{}, Status: http.StatusCreated,
		Body: api.StreamName{Name: exampleStream},
	}),
	get(api.RouteStreams, prototypeReaders, withoutBody((*core.Request).ListPrototypes), openapi.Operation{
		Summary: "List the prototype streams", Response: []api.Stream{},
	}),
	get(api.RouteStreamDescribe, prototypeReaders, describePrototype, openapi.Operation{
		Summary: "Count a prototype stream's records", Response: api.Stream{},
		Query: api.StreamName{Name: exampleStream},
	}),
	post(api.RouteStreamRecords, prototypeWriters, appendToPrototype, openapi.Operation{
		Summary:  "Append to a prototype stream, creating it if need be",
		Body:     api.StreamAppend{Stream: exampleStream, ProducerID: exampleID, Sequence: 1, Content: exampleContent},
		Response: api.StreamAppended{}, Status: http.StatusCreated,
	}),
	get(api.RouteStreamRecords, prototypeReaders, readPrototype, openapi.Operation{
		Summary: "Read a page of a prototype stream", Response: []api.Record{},
		Query: struct {
			Stream string `json:"stream"`
			pageQuery
		}{Stream: exampleStream},
	}),
}

func createPrototype(c *call) error {
	request, err := decode[api.StreamName](c)
	if err != nil {
		return err
	}
	created, err := c.core.CreatePrototype(c.Context(), request.Name)
	return replyAs(c, http.StatusCreated, created, err)
}

func describePrototype(c *call) error {
	described, err := c.core.DescribePrototype(c.Context(), c.URL.Query().Get("name"))
	return reply(c, described, err)
}

func appendToPrototype(c *call) error {
	r, err := decodeAppend[struct {
		appendJSON
		Stream     string            `json:"stream"`
		ProducerID string            `json:"producer_id"`
		MessageID  string            `json:"message_id"`
		Headers    map[string]string `json:"headers_base64"`
		Timestamp  *int64            `json:"timestamp_ms"`
	}](c)
	if r.Metadata == nil {
		r.Metadata = r.Headers
	}
	f := fields{err: err}
	record := api.StreamAppend{
		Stream:          f.name("stream", r.Stream),
		ProducerID:      f.id("producer_id", r.ProducerID),
		Sequence:        f.number("sequence", r.Sequence),
		Content:         f.content(r.appendJSON),
		TimestampMillis: r.Timestamp,
	}
	if r.MessageID != "" {
		record.MessageID = f.id("message_id", r.MessageID)
	}
	if f.err != nil {
		return f.err
	}
	appended, err := c.core.AppendToPrototype(c.Context(), record)
	return replyAs(c, http.StatusCreated, appended, err)
}

func readPrototype(c *call) error {
	query := c.URL.Query()
	paging, err := parsePageQuery(query)
	if err != nil {
		return err
	}
	if query.Get("limit") != "" {
		paging.Limit = min(max(paging.Limit, 1), maxPrototypePageSize)
	}
	page, err := c.core.ReadPrototype(c.Context(), query.Get("stream"), paging.After, paging.Limit)
	if err != nil {
		return err
	}
	return c.sendPage(page, bareArray)
}
