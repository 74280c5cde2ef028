package httpapi

import (
	"strconv"

	"github.com/whitewater-go/whitewater/internal/stream"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func (a *API) openProducer(c *call) error {
	request, err := decode[api.OpenProducer](c)
	f := fields{err: err}
	if f.name("feed", request.Feed); f.err != nil {
		return f.err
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
	c.begin(api.MediaStream)
	if err := c.Flush(); err != nil {
		return err
	}
	return a.Produce.Stream(c.Context(), session, c.Body, a.Consume.Stopping.Done(), func(ack stream.Ack) error {
		if err := c.Send(ack.Frame()); err != nil {
			return err
		}
		return c.Flush()
	})
}

func (a *API) streamOut(c *call) error {
	request, err := decode[api.StreamRead](c)
	f := fields{err: err}
	if f.name("feed", request.Feed); f.err != nil {
		return f.err
	}
	return a.Consume.Stream(c.Context(), request, c)
}
