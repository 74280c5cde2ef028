package httpapi

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
)

const (
	// A refused upload is read and dropped for up to discardTimeout.
	discardTimeout = 3 * time.Second
	// bufferedBytes fit the response's buffer, so writing them cannot stall.
	bufferedBytes = 4 << 10
)

// call is one request being served.
type call struct {
	*http.Request
	api      *API
	w        *download
	response *http.ResponseController
	// tracer is on if the request has a span.
	tracer tracing.Tracer
	// media is set once the response has begun.
	media    string
	bodyRead bool

	principal core.Principal
	// core has the operations. It is nil on a route that needs no key.
	core *core.Request
}

func (c *call) begin(media string) {
	c.media = media
	c.w.Header().Set("Content-Type", media)
	c.w.Header().Set("X-Content-Type-Options", "nosniff")
}

// send writes a whole JSON response.
func (c *call) send(status int, body []byte) {
	if len(body) > bufferedBytes {
		defer c.boundWrites()()
	}
	c.begin(api.MediaJSON)
	c.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	c.w.WriteHeader(status)
	_, _ = c.w.Write(body) // a client that has gone needs no answer
}

// reply answers with an operation's result, unless it failed.
func reply[Body any](c *call, body Body, err error) error {
	return replyAs(c, http.StatusOK, body, err)
}

func replyAs[Body any](c *call, status int, body Body, err error) error {
	if err != nil {
		return err
	}
	encoded, err := fastjson.Marshal(body)
	if err == nil {
		c.send(status, encoded)
	}
	return err
}

// refuse reports a failure in whatever way the response still can.
func (c *call) refuse(failure *api.Error) {
	switch c.media {
	case api.MediaStream:
		_ = c.Send(stream.ErrorFrame(failure))
	case "":
		c.sendFailure(failure)
	}
}

// sendFailure answers in JSON. It then reads the rest of an HTTP/1.1 upload, since many
// clients read nothing until they have sent everything, and would see a broken pipe in
// place of the reason.
func (c *call) sendFailure(failure *api.Error) {
	uploading := c.ProtoMajor == 1 && c.ContentLength != 0 && !c.bodyRead
	if uploading {
		uploading = c.response.EnableFullDuplex() == nil
	}
	if uploading {
		c.w.Header().Set("Connection", "close")
	}
	c.setRetryAfter(failure.RetryAfter)
	body, _ := json.Marshal(failure) // strings always encode
	c.send(failure.Code.Status(), body)
	if uploading && c.Flush() == nil {
		_ = c.response.SetReadDeadline(time.Now().Add(discardTimeout))
		_, _ = io.Copy(io.Discard, c.Body)
	}
}

// Send writes one frame of a streamed response.
func (c *call) Send(frame wire.Frame) error {
	if c.media == "" {
		c.begin(api.MediaStream)
	}
	if frame.Size() > bufferedBytes {
		defer c.boundWrites()()
	}
	_, err := frame.WriteTo(c.w)
	return connectionError(err)
}

// Flush sends what has been written.
func (c *call) Flush() error { return connectionError(c.response.Flush()) }

// boundWrites starts the transferTimeout, and returns what stops it.
func (c *call) boundWrites() (stop func()) {
	c.w.start()
	return c.w.stop
}

// connectionError keeps a client's hanging up from being logged as the gateway's fault.
func connectionError(err error) error {
	if err == nil {
		return nil
	}
	return api.Errorf(api.Unavailable, "the connection failed: %v", err)
}
