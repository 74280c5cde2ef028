package rpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/segmentio/encoding/json"

	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// Route is a JSON call over Lines.
type Route[Request, Response any] string

// Call makes one attempt.
func (r Route[Request, Response]) Call(ctx context.Context, lines *Lines, addr string, request Request) (response Response, err error) {
	body, err := json.Marshal(&request)
	if err != nil {
		return response, fmt.Errorf("encoding a request for %s: %w", r, err)
	}
	if body, err = lines.call(ctx, addr, string(r), body); err != nil {
		return response, err
	}
	var answer reply[Response]
	if err := json.Unmarshal(body, &answer); err != nil {
		return response, fmt.Errorf("decoding a peer's reply: %w", err)
	}
	return answer.Value, answer.Failure.err()
}

// Serve answers the route on mux.
func (r Route[Request, Response]) Serve(mux *http.ServeMux, handle Handler[Request, Response]) {
	mux.HandleFunc("POST "+string(r), func(w http.ResponseWriter, call *http.Request) {
		var answer reply[Response]
		request, err := decodeCall[Request](call)
		if err == nil {
			answer.Value, err = handle(call.Context(), request)
		}
		answer.Failure = failureOf(err)
		_ = json.NewEncoder(w).Encode(&answer) // plain data always encodes
	})
}

func decodeCall[Request any](call *http.Request) (request Request, err error) {
	body, err := wire.ReadAll(call.Body, call.ContentLength, maxLineBytes)
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	return request, err
}

// Post sends a JSON request to a member, and returns the response's body.
func Post[Request any](ctx context.Context, transport http.RoundTripper, addr, path string, request Request) (io.ReadCloser, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, fmt.Errorf("encoding a request for %s: %w", path, err)
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+addr+path, bytes.NewReader(body))
	if err != nil {
		return nil, unreachable(addr, err)
	}
	response, err := transport.RoundTrip(post)
	if err != nil {
		return nil, unreachable(addr, err)
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 512))
		return nil, &UnreachableError{Addr: addr, Err: fmt.Errorf("%s: %s", response.Status, bytes.TrimSpace(reason))}
	}
	return response.Body, nil
}

func unreachable(addr string, err error) *UnreachableError {
	op, ok := errors.AsType[*net.OpError](err)
	return &UnreachableError{Addr: addr, Sent: !ok || op.Op != "dial", Err: err}
}
