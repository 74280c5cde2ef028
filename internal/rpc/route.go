package rpc

import (
	"context"
	"fmt"
	"io"

	"github.com/segmentio/encoding/json"
)

// Route is a JSON call straight to one instance of a service.
type Route[Request, Response any] string

// Caller carries a Route's calls. Package mesh has the real one.
type Caller interface {
	// Call makes one attempt, and fails only with an UnreachableError.
	Call(ctx context.Context, addr, path string, request []byte) (response []byte, err error)
}

// Downloader is a Caller for a response that is read as it comes.
type Downloader interface {
	// Download makes one attempt, and fails only with an UnreachableError. The caller must close the response.
	Download(ctx context.Context, addr, path string, request []byte) (response io.ReadCloser, err error)
}

// Responder answers one call.
type Responder = func(ctx context.Context, request []byte, response io.Writer)

// Server is where calls arrive.
type Server interface {
	// HandleCall sends each response once it is whole.
	HandleCall(path string, handle Responder)
	// HandleDownload sends each response as it is written.
	HandleDownload(path string, handle Responder)
}

// Call makes one attempt.
func (r Route[Request, Response]) Call(
	ctx context.Context, caller Caller, addr string, request Request,
) (response Response, err error) {
	body, err := json.Marshal(&request)
	if err != nil {
		return response, fmt.Errorf("encoding a request for %s: %w", r, err)
	}
	body, err = caller.Call(ctx, addr, string(r), body)
	if err != nil {
		return response, err
	}
	var answer reply[Response]
	if err := json.Unmarshal(body, &answer); err != nil {
		return response, fmt.Errorf("decoding a peer's reply: %w", err)
	}
	return answer.Value, answer.Failure.err()
}

// Serve has a server answer the route.
func (r Route[Request, Response]) Serve(server Server, handle Handler[Request, Response]) {
	server.HandleCall(string(r), func(ctx context.Context, body []byte, response io.Writer) {
		var request Request
		var answer reply[Response]
		err := json.Unmarshal(body, &request)
		if err == nil {
			answer.Value, err = handle(ctx, request)
		}
		answer.Failure = failureOf(err)
		_ = json.NewEncoder(response).Encode(&answer) // plain data always encodes
	})
}
