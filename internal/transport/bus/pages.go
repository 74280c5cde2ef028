package bus

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Many replies grow with the Riverbed. One that does not fit a message is encoded once and handed over
// in pages, so the caller gets what was true at one moment. Each page but the last names the subject at
// which to ask for the next. The caller sets the pace, since NATS drops a connection that falls behind.

const (
	nextPageHeader = "Whitewater-Next-Page"
	// maxPages bounds a reply. A page is half of the largest message.
	maxPages = 64
	// pagePatience is how long a reply is kept for a caller that has stopped asking.
	pagePatience = 2 * time.Second
	// maxPagedBytes bounds the replies that a process is handing over at once.
	maxPagedBytes = 512 << 20
)

var pagedBytes atomic.Int64

// respond sends a reply of any size, or says why it cannot. If the bus itself fails, that
// is a timeout to the caller, who asks again.
func respond(bus *nats.Conn, request *nats.Msg, body []byte) {
	pageBytes := int(bus.MaxPayload() / 2)
	if len(body) <= pageBytes || request.Reply == "" {
		_ = request.Respond(body)
		return
	}
	if len(body) > maxPages*pageBytes {
		cause := "the answer to %s is too large: it has %d bytes, and the bus carries at most %d"
		refuse(request, api.Errorf(api.Internal, cause, request.Subject, len(body), maxPages*pageBytes).
			WithRemedy("ask for less at once, or drop resources that are no longer used"))
		return
	}
	held := pagedBytes.Add(int64(len(body)))
	defer pagedBytes.Add(-int64(len(body)))
	if held > maxPagedBytes {
		refuse(request, api.Errorf(api.Overloaded, "too many large answers are under way for %s", request.Subject).
			WithRemedy("send the request again shortly"))
		return
	}
	_ = sendPages(bus, request, slices.Collect(slices.Chunk(body, pageBytes)))
}

func sendPages(bus *nats.Conn, request *nats.Msg, pages [][]byte) error {
	// The subscription travels ahead of the first page, on the same connections.
	next, err := bus.SubscribeSync(bus.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = next.Unsubscribe() }()
	for ; len(pages) > 1; pages = pages[1:] {
		page := &nats.Msg{Data: pages[0], Header: nats.Header{nextPageHeader: {next.Subject}}}
		if err := request.RespondMsg(page); err != nil {
			return err
		}
		if request, err = next.NextMsg(pagePatience); err != nil {
			return err
		}
	}
	return request.Respond(pages[0])
}

func refuse(request *nats.Msg, err error) {
	_ = request.Respond(rpc.Refusal(err))
}

// fetchPages returns the whole reply that begins with a message.
func fetchPages(ctx context.Context, bus *nats.Conn, page *nats.Msg) (body []byte, err error) {
	for body = page.Data; page.Header.Get(nextPageHeader) != ""; body = append(body, page.Data...) {
		page, err = bus.RequestWithContext(ctx, page.Header.Get(nextPageHeader), nil)
		if err != nil {
			return nil, fmt.Errorf("fetching a large reply, after %d bytes: %w", len(body), err)
		}
	}
	return body, nil
}
