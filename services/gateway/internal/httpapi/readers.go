package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/frames"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

const exampleCursor = "AW8cClI7fk0ZmkBcLo17HwMYAAAAAAAAAAAAAAAA"

var exampleSession = api.InSession{RequestID: exampleID, Reader: "audit", SessionEpoch: 1}

var readerRoutes = []route{
	post(api.RouteReaderOpen, feedReaders, (*API).openReader, openapi.Operation{
		Summary: "Start a Reader's session, and fence the one before", Body: api.ReaderOpen{RequestID: exampleID, Reader: "audit", Capacity: 128}, Response: api.ReaderSession{},
	}),
	post(api.RouteReaderFetch, feedReaders, (*API).fetchReader, openapi.Operation{
		Summary: "Read a Reader's next page, or wait for one", Body: api.ReaderFetch{InSession: exampleSession}, Response: api.ReaderPage{}, Gives: api.MediaFrames,
	}),
	post(api.RouteReaderAck, feedReaders, (*API).ackReader, openapi.Operation{
		Summary: "Acknowledge a Reader's records through a Cursor", Body: api.ReaderAck{InSession: exampleSession, Cursor: exampleCursor}, Response: api.ReaderSession{},
	}),
	post(api.RouteReaderClose, feedReaders, (*API).closeReader, openapi.Operation{
		Summary: "End a Reader's session", Body: exampleSession, Response: api.ReaderSession{},
	}),
}

// reader finds a Reader for a caller who may read its Feed, for as long as that holds.
func (a *API) reader(c *call, f fields, name string, request uuid.UUID) (consume.Reader, error) {
	f.name("reader", name)
	f.require("request_id", request != uuid.Nil)
	if f.err == nil {
		f.err = c.permit(func(access catalog.Access) error { return access.OnReader(api.Read, name) })
	}
	if f.err != nil {
		return consume.Reader{}, f.err
	}
	row, err := catalogcache.Resolve(c.Context(), a.Guard.Catalog, func(s catalog.State) (catalog.Reader, error) { return s.Reader(name) })
	if err == nil {
		err = c.hold(func(access catalog.Access) error { return access.OnFeed(api.Read, row.Parent) })
	}
	return a.Consume.Reader(row), err
}

// served answers with what a method of a Reader or a Subscription gives, unless finding that failed.
func served[Request, Response any](c *call, err error, method func(context.Context, Request) (Response, error), request Request) error {
	if err != nil {
		return err
	}
	response, err := method(c.Context(), request)
	return reply(c, response, err)
}

func (a *API) openReader(c *call) error {
	request, err := decode[api.ReaderOpen](c)
	reader, err := a.reader(c, fields{err: err}, request.Reader, request.RequestID)
	return served(c, err, reader.Open, request)
}

func (a *API) ackReader(c *call) error {
	request, err := decode[api.ReaderAck](c)
	f := fields{err: err}
	f.name("cursor", string(request.Cursor))
	reader, err := a.reader(c, f, request.Reader, request.RequestID)
	return served(c, err, reader.Ack, request)
}

func (a *API) closeReader(c *call) error {
	request, err := decode[api.InSession](c)
	reader, err := a.reader(c, fields{err: err}, request.Reader, request.RequestID)
	return served(c, err, reader.Close, request)
}

func (a *API) fetchReader(c *call) error {
	request, err := decode[api.ReaderFetch](c)
	reader, err := a.reader(c, fields{err: err}, request.Reader, request.RequestID)
	if err != nil {
		return err
	}
	page, err := reader.Fetch(c.Context(), request, c.lease)
	if err != nil {
		return err
	}
	body := jsonBody(page.Records(), page.Info)
	if c.accepts(api.MediaFrames) {
		body = c.readerFrames(page)
	}
	if err = c.sendWhole(body); page.Settle == nil {
		return err
	}
	if err == nil {
		defer c.boundWrites()()
		err = c.Flush()
	}
	go page.Settle(err == nil)
	return err
}

func (c *call) readerFrames(page consume.ReaderPage) pageBody {
	info, header := page.Info, c.w.Header()
	header.Set(api.HeaderRecommendedCapacity, strconv.Itoa(info.RecommendedCapacity))
	header.Set(api.HeaderRetryAfter, strconv.Itoa(info.RetryAfterMillis))
	if info.Acknowledged != nil {
		header.Set(api.HeaderAcknowledged, string(*info.Acknowledged))
	}
	if info.Gap != nil {
		gap, _ := json.Marshal(info.Gap) // plain data always encodes
		header.Set(api.HeaderGap, string(gap))
	}
	delivered := *cmp.Or(info.Delivered, new(api.Cursor))
	return pageBody{api.MediaFrames, frames.AppendPageHeader(nil, page.Len(), delivered), nil, page.Records(), frames.AppendRecord}
}
