package httpapi

import (
	"encoding/json"
	"strconv"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

const exampleCursor = "AW8cClI7fk0ZmkBcLo17HwMYAAAAAAAAAAAAAAAA"

var exampleSession = api.InSession{RequestID: exampleID, Reader: "audit", SessionEpoch: 1}

var readerRoutes = []route{
	post(api.RouteReaderOpen, feedReaders, withBody((*core.Request).OpenReader), openapi.Operation{
		Summary: "Start a Reader's session, and fence the one before", Response: api.ReaderSession{},
		Body: api.ReaderOpen{RequestID: exampleID, Reader: "audit", Capacity: 128},
	}),
	post(api.RouteReaderFetch, feedReaders, fetchReader, openapi.Operation{
		Summary: "Read a Reader's next page, or wait for one", Response: api.ReaderPage{}, Gives: api.MediaFrames,
		Body: api.ReaderFetch{InSession: exampleSession},
	}),
	post(api.RouteReaderAck, feedReaders, withBody((*core.Request).AckReader), openapi.Operation{
		Summary: "Acknowledge a Reader's records through a Cursor", Response: api.ReaderSession{},
		Body: api.ReaderAck{InSession: exampleSession, Cursor: exampleCursor},
	}),
	post(api.RouteReaderClose, feedReaders, withBody((*core.Request).CloseReader), openapi.Operation{
		Summary: "End a Reader's session", Body: exampleSession, Response: api.ReaderSession{},
	}),
}

func fetchReader(c *call) error {
	request, err := decode[api.ReaderFetch](c)
	if err != nil {
		return err
	}
	page, err := c.core.FetchReader(c.Context(), request)
	if err != nil {
		return err
	}
	err = c.sendWhole(func() pageBody { return c.readerBody(page) })
	if page.Settle == nil {
		return err
	}
	// The page counts as sent only once it has left the response's buffer.
	if err == nil {
		defer c.boundWrites()()
		err = c.Flush()
	}
	go page.Settle(err == nil)
	return err
}

// readerBody is in frames if the client takes them. The page's other fields then go in headers.
func (c *call) readerBody(page core.ReaderPage) pageBody {
	info := page.Info
	if !c.accepts(api.MediaFrames) {
		return jsonBody(page.Records, info)
	}
	header := c.w.Header()
	header.Set(api.HeaderRecommendedCapacity, strconv.Itoa(info.RecommendedCapacity))
	header.Set(api.HeaderRetryAfter, strconv.Itoa(info.RetryAfterMillis))
	if info.Acknowledged != nil {
		header.Set(api.HeaderAcknowledged, string(*info.Acknowledged))
	}
	if info.Gap != nil {
		gap, _ := json.Marshal(info.Gap) // plain data always encodes
		header.Set(api.HeaderGap, string(gap))
	}
	return framesBody(page.Records, orEmpty(info.Delivered))
}
