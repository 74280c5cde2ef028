package httpapi

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admit"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/auth"
)

const (
	// transferTimeout bounds reading one body, and writing one page or frame, so
	// that a stalled client cannot keep the gateway's memory.
	transferTimeout = time.Minute
	// A refused upload is read and dropped for up to discardTimeout.
	discardTimeout = 3 * time.Second
)

// call is one request being served.
type call struct {
	*http.Request
	w        http.ResponseWriter
	response *http.ResponseController
	lease    *admit.Lease
	tracer   tracing.Tracer
	// media is set once the response has begun.
	media    string
	bodyRead bool

	guard auth.Guard
	// caller has every right on a route that is open, where it is not identified.
	caller     catalog.Caller
	identified bool
	holds      []func()
	// writing is set once records may be on their way to storage.
	writing bool
}

func (c *call) begin(media string) {
	c.media = media
	c.w.Header().Set("Content-Type", media)
	c.w.Header().Set("X-Content-Type-Options", "nosniff")
}

// send writes a whole JSON response.
func (c *call) send(status int, body []byte) {
	c.begin(api.MediaJSON)
	c.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	c.w.WriteHeader(status)
	_, _ = c.w.Write(body) // a client that has gone needs no answer
}

// reply answers with a service's result, unless the service failed.
func reply[Body any](c *call, body Body, err error) error {
	return replyAs(c, http.StatusOK, body, err)
}

func replyAs[Body any](c *call, status int, body Body, err error) error {
	if err = cmp.Or(err, c.revoked()); err != nil {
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
		_ = c.write(stream.ErrorFrame(failure))
	case "":
		// Many HTTP/1.1 clients read nothing until they have sent everything, and
		// would see a broken pipe in place of the reason.
		uploading := c.ProtoMajor == 1 && c.ContentLength != 0 && !c.bodyRead && c.response.EnableFullDuplex() == nil
		if uploading {
			c.w.Header().Set("Connection", "close")
		}
		body, _ := json.Marshal(failure) // strings always encode
		if c.send(failure.Code.Status(), body); uploading && c.Flush() == nil {
			_ = c.response.SetReadDeadline(time.Now().Add(discardTimeout))
			_, _ = io.Copy(io.Discard, c.Body)
		}
	}
}

// Send writes one frame of a streamed response.
func (c *call) Send(frame wire.Frame) error {
	if err := c.revoked(); err != nil {
		return err
	}
	return c.write(frame)
}

func (c *call) write(frame wire.Frame) error {
	if c.media == "" {
		c.begin(api.MediaStream)
	}
	const small = 4 << 10 // fits the response's buffer, so writing it cannot stall
	if frame.Size() > small {
		defer c.boundWrites()()
	}
	_, err := frame.WriteTo(c.w)
	return gone(err)
}

// Flush sends what has been written.
func (c *call) Flush() error { return gone(c.response.Flush()) }

// boundWrites starts the transferTimeout, and returns what stops it.
func (c *call) boundWrites() (stop func()) {
	_ = c.response.SetWriteDeadline(time.Now().Add(transferTimeout))
	return func() { _ = c.response.SetWriteDeadline(time.Time{}) }
}

// gone keeps a client's hanging up from being logged as the gateway's fault.
func gone(err error) error {
	if err == nil {
		return nil
	}
	return api.Errorf(api.Unavailable, "the connection failed: %v", err)
}
