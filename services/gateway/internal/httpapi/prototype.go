package httpapi

import (
	"net/http"
	"path"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/auth"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/prototype"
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
	post(api.RouteStreams, prototypeWriters, (*API).createStream, openapi.Operation{
		Summary: "Create a prototype stream, unless it is there", Body: api.StreamName{Name: exampleStream}, Response: api.Stream{}, Status: http.StatusCreated,
	}),
	get(api.RouteStreams, prototypeReaders, (*API).listStreams, openapi.Operation{
		Summary: "List the prototype streams", Response: []api.Stream{},
	}),
	get(api.RouteStreamDescribe, prototypeReaders, (*API).describeStream, openapi.Operation{
		Summary: "Count a prototype stream's records", Query: api.StreamName{Name: exampleStream}, Response: api.Stream{},
	}),
	post(api.RouteStreamRecords, prototypeWriters, (*API).appendToStream, openapi.Operation{
		Summary:  "Append to a prototype stream, creating it if need be",
		Body:     api.StreamAppend{Stream: exampleStream, ProducerID: exampleID, Sequence: 1, Content: exampleContent},
		Response: api.StreamAppended{}, Status: http.StatusCreated,
	}),
	get(api.RouteStreamRecords, prototypeReaders, (*API).readStream, openapi.Operation{
		Summary: "Read a page of a prototype stream", Response: []api.Record{},
		Query: struct {
			Stream string `json:"stream"`
			pageQuery
		}{Stream: exampleStream},
	}),
}

func (a *API) createStream(c *call) error {
	request, err := decode[api.StreamName](c)
	if err == nil {
		err = c.permitName(api.Write, prototype.FeedName(request.Name))
	}
	if err != nil {
		return err
	}
	stream, err := a.Prototype.Create(c.Context(), request.Name)
	return replyAs(c, http.StatusCreated, stream, err)
}

func (a *API) listStreams(c *call) error {
	if err := c.permit(func(access catalog.Access) error { return access.OverDomain(api.Read, api.PrototypeDomain) }); err != nil {
		return err
	}
	streams, err := a.Prototype.List(c.Context(), func(feed string) bool {
		return auth.Judge(a.Guard.Catalog.State(), c.caller, func(access catalog.Access) error { return access.OnName(api.Read, feed) }) == nil
	})
	return reply(c, streams, err)
}

func (a *API) describeStream(c *call) error {
	name := c.URL.Query().Get("name")
	if err := c.permitName(api.Read, prototype.FeedName(name)); err != nil {
		return err
	}
	stream, err := a.Prototype.Describe(c.Context(), name)
	return reply(c, stream, err)
}

func (a *API) appendToStream(c *call) error {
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
		Stream: f.name("stream", r.Stream), ProducerID: f.id("producer_id", r.ProducerID), Sequence: f.number("sequence", r.Sequence),
		Content: f.content(r.appendJSON), TimestampMillis: r.Timestamp,
	}
	if r.MessageID != "" {
		record.MessageID = f.id("message_id", r.MessageID)
	}
	if f.err != nil {
		return f.err
	}
	if err := c.permitName(api.Write, prototype.FeedName(r.Stream)); err != nil {
		return err
	}
	appended, err := a.Prototype.Append(c.Context(), record)
	return replyAs(c, http.StatusCreated, appended, err)
}

func (a *API) readStream(c *call) error {
	stream := c.URL.Query().Get("stream")
	request, err := c.pageOf(prototype.FeedName(stream))
	if err == nil {
		err = c.permitName(api.Read, request.Feed)
	}
	if err == nil {
		_, err = a.Prototype.Feed(c.Context(), stream)
	}
	if err != nil {
		return err
	}
	if c.URL.Query().Get("limit") != "" {
		request.Limit = min(max(request.Limit, 1), maxPrototypePageSize)
	}
	page, err := a.Consume.Fetch(c.Context(), request, c.lease)
	if err != nil {
		return err
	}
	page.Source = api.Source{FeedName: path.Base(stream), FullFeedName: stream}
	return c.sendPage(page, bareArray)
}
