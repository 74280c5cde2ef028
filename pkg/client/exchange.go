package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/whitewater-go/whitewater/internal/transport/duplex"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// stallTimeout is how long an answer may take to begin, or to go on. It outlasts the longest long poll.
	stallTimeout = time.Minute
	// A stream that has not begun after openTimeout is taken to be held by a proxy. A dead gateway shows sooner.
	openTimeout = 3 * time.Second
)

var (
	errStalled = fmt.Errorf("nothing came for %v", stallTimeout)
	// errNoStream says that a stream cannot be had on a path, and that requests with an end must do in its place.
	errNoStream = errors.New("the path carries no stream")
)

// outgoing is one request. Its media type is JSON unless it says otherwise.
type outgoing struct {
	method, path  string
	media, accept string
	body          []byte
}

// send makes one request whose answer has an end, and returns a successful response. It allows any time for that, as
// long as bytes flow.
func (c *Client) send(ctx context.Context, g *gateway, out outgoing) (*http.Response, error) {
	attempt, cancel := context.WithCancelCause(ctx)
	request, err := c.newRequest(attempt, g, out)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	began := time.Now()
	stall := time.AfterFunc(stallTimeout+slowestTime(len(out.body)), func() { cancel(errStalled) })
	response, err := g.path.roundTrip(request)
	stall.Stop()
	if err != nil {
		defer cancel(nil)
		return nil, c.noAnswer(ctx, g, cmp.Or(context.Cause(attempt), err))
	}
	response.Body = watchedBody{response.Body, attempt, cancel, stall}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		return nil, refusalOf(response)
	}
	c.pace.observe(len(out.body), time.Since(began))
	return response, nil
}

// openStream makes one request whose answer has no end. With frames, those are its body. If the answer does not begin
// within the time given, it notes that a proxy holds the stream.
func (c *Client) openStream(
	ctx context.Context, g *gateway, out outgoing, frames *duplex.Outbox, within time.Duration,
) (io.ReadCloser, error) {
	attempt, cancel := context.WithCancelCause(ctx)
	request, err := c.newRequest(attempt, g, out)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	late := time.AfterFunc(within, func() { cancel(errNoStream) })
	var response *http.Response
	held := &g.path.holdsResponses
	if frames == nil {
		response, err = g.path.RoundTrip(request)
	} else {
		held = &g.path.holdsRequests
		response, err = duplex.Dial(g.path, request, frames)
	}
	inTime := late.Stop()
	if err == nil && inTime && response.StatusCode == http.StatusOK {
		return watchedBody{ReadCloser: response.Body, ctx: attempt, cancel: cancel}, nil
	}
	defer cancel(nil)
	if err == nil {
		defer response.Body.Close()
	}
	switch {
	case !inTime:
		held.note()
		return nil, errNoStream
	case errors.Is(err, errNoHTTP2):
		return nil, errNoStream
	case err != nil:
		return nil, c.noAnswer(ctx, g, err)
	}
	return nil, refusalOf(response)
}

func (c *Client) newRequest(ctx context.Context, g *gateway, out outgoing) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, out.method, g.url+out.path, bytes.NewReader(out.body))
	if err != nil {
		return nil, api.Errorf(api.InvalidRequest, "making a request: %v", err)
	}
	request.Header.Set("Content-Type", cmp.Or(out.media, api.MediaJSON))
	if out.accept != "" {
		request.Header.Set("Accept", out.accept)
	}
	if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	c.traceRequest(ctx, request.Header)
	return request, nil
}

// watchedBody is the body of a response, and ends the context of its request.
type watchedBody struct {
	io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	// stall, if set, runs while a read waits.
	stall *time.Timer
}

func (b watchedBody) Read(p []byte) (int, error) {
	if b.stall != nil {
		b.stall.Reset(stallTimeout)
		defer b.stall.Stop()
	}
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = cmp.Or(context.Cause(b.ctx), err)
	}
	return n, err
}

func (b watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
