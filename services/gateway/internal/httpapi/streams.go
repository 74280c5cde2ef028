package httpapi

import (
	"errors"
	"strconv"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admit"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

var streamRoutes = []route{
	post(api.RouteProducerOpen, feedWriters, (*API).openProducer, openapi.Operation{
		Summary: "Start a producer's session", Body: api.OpenProducer{Feed: exampleFeed}, Response: api.ProducerSession{},
	}),
	post(api.RouteProducerStream, feedWriters, (*API).streamIn, openapi.Operation{
		Summary: "Stream batches in and acknowledgements out, over HTTP/2", Takes: api.MediaStream, Gives: api.MediaStream,
		Query: struct {
			FeedID     uuid.UUID `json:"feed_id"`
			ProducerID uuid.UUID `json:"producer_id"`
			Epoch      uint64    `json:"epoch"`
		}{exampleID, exampleID, 1},
	}),
	post(api.RouteFeedStream, feedReaders, (*API).streamOut, openapi.Operation{
		Summary: "Stream a Feed's records", Body: api.StreamRead{Feed: exampleFeed}, Gives: api.MediaStream,
	}),
}

func (a *API) openProducer(c *call) error {
	request, err := decode[api.OpenProducer](c)
	if err == nil && request.FeedID != uuid.Nil {
		request.Feed, err = c.presentName(api.Write, request.FeedID)
	}
	f := fields{err: err}
	if f.name("feed", request.Feed); f.err != nil {
		return f.err
	}
	if err := c.permitName(api.Write, request.Feed); err != nil {
		return err
	}
	session, err := a.Produce.Open(c.Context(), request)
	return reply(c, session, err)
}

func (a *API) streamIn(c *call) error {
	if c.ProtoMajor < 2 {
		return api.Errorf(api.InvalidRequest, "a producer's stream needs HTTP/2, and this request used %s", c.Proto).
			WithRemedy("connect with HTTP/2, through every proxy too, or use %s", api.RouteWriterBatch)
	}
	query := c.URL.Query()
	var f fields
	epoch, err := strconv.ParseUint(query.Get("epoch"), 10, 64)
	session := api.ProducerSession{FeedID: f.id("feed_id", query.Get("feed_id")), ProducerID: f.id("producer_id", query.Get("producer_id")), Epoch: epoch}
	if f.require("epoch", err == nil); f.err != nil {
		return f.err
	}
	if err := c.hold(func(access catalog.Access) error { return access.OnFeed(api.Write, session.FeedID) }); err != nil {
		return err
	}
	c.begin(api.MediaStream)
	c.writing = true
	if err := c.Flush(); err != nil {
		return err
	}
	err = a.Produce.Stream(c.Context(), session, c.Body, a.Consume.Stopping.Done(), func(ack stream.Ack) error {
		if err := c.Send(ack.Frame()); err != nil {
			return err
		}
		return c.Flush()
	})
	if errors.Is(err, admit.ErrStopping) {
		return api.AfterChange(err) // a batch may have gone on to storage since the last was awaited
	}
	return err
}

func (a *API) streamOut(c *call) error {
	request, err := decode[api.StreamRead](c)
	if err == nil {
		request.Feed, err = c.holdRead(request.Feed, request.After)
	}
	if err != nil {
		return err
	}
	return a.Consume.Stream(c.Context(), request, c)
}
