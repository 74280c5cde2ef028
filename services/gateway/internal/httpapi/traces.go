package httpapi

import (
	"cmp"
	"io"
	"net/http"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// traced gives each request for a route a span, under its caller's. Probes have none. Nor
// have streams, which may last for days: their batches do.
func (a *API) traced(r route, handle handler) handler {
	if !a.Tracer.On() || r.guard.keyless || r.Gives == api.MediaStream {
		return handle
	}
	name := r.Method + " " + r.Path
	return func(c *call) error {
		span := a.Tracer.Start(tracing.Extract(c.Request), tracing.Server, name)
		c.Request = c.WithContext(span.Into(c.Context()))
		c.tracer = a.Tracer
		err := handle(c)
		status := cmp.Or(r.Status, http.StatusOK)
		if err != nil {
			status = api.AsError(err).Code.Status()
		}
		span.Text("http.request.method", r.Method).Text("http.route", r.Path).
			Int("http.response.status_code", status).End(err)
		return err
	}
}

// writePage continues the traces of a page's records with its delivery, and tells
// them to a client that has asked with api.HeaderTraceparents.
func (c *call) writePage(w io.Writer, body pageBody) (err error) {
	asked := body.media != api.MediaJSON && c.Header.Get(api.HeaderTraceparents) == "true"
	if !asked && !c.tracer.On() {
		return body.writeTo(w)
	}
	var (
		count   int
		current api.Traceparent
		changes wire.Encoder
	)
	delivery := c.tracer.Join(tracing.Internal, "deliver")
	encode := body.encode
	body.encode = func(to []byte, r api.Record) []byte {
		if r.Traceparent != current {
			current = r.Traceparent
			changes = changes.Count(count).Blob([]byte(current))
			delivery.Add(current)
		}
		count++
		return encode(to, r)
	}
	err = body.writeTo(w)
	if err == nil && asked {
		_, err = w.Write(changes)
		err = connectionError(err)
	}
	delivery.Text("http.route", c.URL.Path).Int(tracing.Records, count).End(err)
	return err
}
