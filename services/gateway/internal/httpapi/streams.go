package httpapi

import (
	"bytes"
	"io"
	"strconv"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

var streamRoutes = []route{
	post(api.RouteProducerOpen, feedWriters, withBody((*core.Request).OpenProducer), openapi.Operation{
		Summary: "Start a producer's session", Response: api.ProducerSession{},
		Body: api.OpenProducer{Feed: exampleFeed},
	}),
	post(api.RouteProducerStream, feedWriters, streamIn, openapi.Operation{
		Summary: "Stream batches in and acknowledgements out; over HTTP/1, a body of known length",
		Takes:   api.MediaStream, Gives: api.MediaStream,
		Query: struct {
			FeedID     uuid.UUID `json:"feed_id"`
			ProducerID uuid.UUID `json:"producer_id"`
			Epoch      uint64    `json:"epoch"`
		}{exampleID, exampleID, 1},
	}),
	post(api.RouteFeedStream, feedReaders, streamOut, openapi.Operation{
		Summary: "Stream a Feed's records", Body: api.StreamRead{Feed: exampleFeed}, Gives: api.MediaStream,
	}),
}

func streamIn(c *call) error {
	if c.ProtoMajor < 2 && c.ContentLength <= 0 {
		return api.Errorf(api.InvalidRequest, "a producer's stream needs HTTP/2, and this request used %s", c.Proto).
			WithRemedy("connect with HTTP/2, through every proxy too, or send some batches with a Content-Length")
	}
	query := c.URL.Query()
	var f fields
	epoch, err := strconv.ParseUint(query.Get("epoch"), 10, 64)
	session := api.ProducerSession{
		FeedID:     f.id("feed_id", query.Get("feed_id")),
		ProducerID: f.id("producer_id", query.Get("producer_id")),
		Epoch:      epoch,
	}
	f.require("epoch", err == nil)
	if f.err != nil {
		return f.err
	}
	if c.ProtoMajor < 2 {
		return takeBatches(c, session)
	}
	return c.core.StreamIn(c.Context(), session, producerStream{c.Body, c})
}

// takeBatches serves a stream that comes whole. HTTP/1 is not duplex: a proxy stops passing a request on once the
// response has begun. So nothing is acknowledged until all has been read.
func takeBatches(c *call, session api.ProducerSession) error {
	body, err := c.body(maxAppendBodyBytes)
	if err != nil {
		return err
	}
	return c.core.StreamIn(c.Context(), session, producerRequest{producerStream{bytes.NewReader(body), c}})
}

// producerRequest is a stream whose client waits for nothing before it sends.
type producerRequest struct{ producerStream }

// Accept leaves the response unbegun, so that a refusal of the first batch has its own status.
func (r producerRequest) Accept() error {
	r.call.forbidBuffering() // a quota may spread the acknowledgements over longer than the client waits for one
	return nil
}

// forbidBuffering has nginx pass each part of the response on as it comes.
func (c *call) forbidBuffering() { c.w.Header().Set("X-Accel-Buffering", "no") }

// producerStream is a duplex request: batches come in its body, and acknowledgements go in the response.
type producerStream struct {
	io.Reader
	call *call
}

// Accept sends the response's headers, for which the client waits.
func (s producerStream) Accept() error {
	s.call.begin(api.MediaStream)
	return s.call.Flush()
}

func (s producerStream) Ack(ack stream.Ack) error {
	if err := s.call.Send(ack.Frame()); err != nil {
		return err
	}
	return s.call.Flush()
}

func streamOut(c *call) error {
	request, err := decode[api.StreamRead](c)
	if err != nil {
		return err
	}
	if request.Follow {
		c.forbidBuffering() // or nginx would hold back the latest records
	}
	return c.core.StreamOut(c.Context(), request, c)
}
