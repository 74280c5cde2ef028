package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// maxResponseBytes holds the largest page as JSON.
	maxResponseBytes = 256 << 20
	maxRefusalBytes  = 64 << 10
)

// route is one JSON route of the API.
type route[Request, Response any] struct {
	method, path string
	// writes says that the route changes something, so that a lost answer leaves
	// its outcome unknown.
	writes bool
	// parse reads an answer of the media type accept, if the route has one besides JSON.
	accept string
	parse  func(http.Header, []byte) (Response, error)
	// waitMillis is how long a request asks to be kept waiting, if the route is a long poll.
	waitMillis func(Request) int64
	// patient says that a call waits for a quota however long that takes.
	patient bool
}

// none is the Request of a route that takes no body.
type none struct{}

// call repeats the request until it is answered for good.
func (r route[Request, Response]) call(ctx context.Context, c *Client, request Request) (response Response, err error) {
	var body []byte
	if r.method == http.MethodPost {
		body, err = fastjson.Marshal(request)
		if err != nil {
			return response, fmt.Errorf("encoding a request for %s: %w", r.path, err)
		}
	}
	span := c.traceCall(ctx, r.method, r.path)
	defer func() { span.End(err) }()
	ctx = span.Into(ctx)
	loop := startRetries(c.retryFor)
	if r.patient {
		loop = startPatientRetries(c.retryFor)
	}
	mayLongPoll := r.waitMillis != nil
	err = repeat(ctx, &loop, r.writes, func() (err error) {
		response, err = r.attempt(ctx, c, body)
		if err != nil && mayLongPoll {
			// Only one wait is excused, or a call whose every attempt is cut off would never end.
			mayLongPoll = false
			wait := min(max(r.waitMillis(request), 0), api.MaxWaitMillis)
			loop.Extend(time.Duration(wait) * time.Millisecond)
		}
		return err
	})
	return response, err
}

func (r route[Request, Response]) attempt(ctx context.Context, c *Client, body []byte) (response Response, err error) {
	g := c.gateways.next()
	answer, err := c.send(ctx, g, outgoing{method: r.method, path: r.path, accept: r.accept, body: body})
	if err != nil {
		return response, err
	}
	defer answer.Body.Close()
	text, err := wire.ReadAll(answer.Body, answer.ContentLength, maxResponseBytes)
	switch {
	case err != nil:
	case r.parse != nil && answer.Header.Get("Content-Type") == r.accept:
		response, err = r.parse(answer.Header, text)
	default:
		err = fastjson.Unmarshal(text, &response)
	}
	if err != nil {
		return response, c.noAnswer(ctx, g, err)
	}
	return response, nil
}

// refusalOf reads an error response, which may be a proxy's and say little.
func refusalOf(response *http.Response) *api.Error {
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes))
	refusal := &api.Error{}
	if json.Unmarshal(text, refusal) != nil || refusal.Cause == "" {
		refusal.Cause = fmt.Sprintf("%s: %.200q", response.Status, text)
	}
	seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31)
	if err == nil && response.StatusCode == http.StatusTooManyRequests {
		refusal.RetryAfter = cmp.Or(refusal.RetryAfter, time.Duration(seconds)*time.Second)
	}
	code := api.InvalidRequest
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		code = api.Unauthorized
	case status == http.StatusRequestEntityTooLarge:
		code = api.TooLarge
		refusal.Remedy = cmp.Or(refusal.Remedy,
			"send less at once, or raise the limit of the proxy before the gateways (nginx's client_max_body_size)")
	case status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		code = api.Overloaded
	case status >= http.StatusInternalServerError:
		code = api.Internal
	}
	refusal.Code, refusal.Outcome = cmp.Or(refusal.Code, code), cmp.Or(refusal.Outcome, code.Outcome())
	return refusal
}
