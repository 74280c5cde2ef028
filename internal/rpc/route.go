package rpc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/whitewater-go/whitewater/internal/wire"
)

// maxCallBytes bounds the request and the reply of a JSON call over the mesh.
const maxCallBytes = 16 << 20

// Route is a JSON call over the mesh.
type Route[Request, Response any] string

// Call makes one attempt.
func (r Route[Request, Response]) Call(ctx context.Context, transport http.RoundTripper, addr string, request Request) (response Response, err error) {
	answer, err := Post(ctx, transport, addr, string(r), request)
	if err != nil {
		return response, err
	}
	defer answer.Close()
	body, err := io.ReadAll(io.LimitReader(answer, maxCallBytes))
	if err != nil {
		return response, unreachable(addr, err)
	}
	return decodeReply[Response](body)
}

// Serve answers the route on mux.
func (r Route[Request, Response]) Serve(mux *http.ServeMux, handle Handler[Request, Response]) {
	mux.HandleFunc("POST "+string(r), func(w http.ResponseWriter, request *http.Request) {
		if body, err := io.ReadAll(io.LimitReader(request.Body, maxCallBytes)); err == nil {
			_, _ = w.Write(handle.answer(request.Context(), body))
		}
	})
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
	return bodyOf(addr, response, err)
}

// Dial opens a duplex stream to a member, and returns its receiving half.
func Dial(ctx context.Context, transport http.RoundTripper, addr, path string, out *wire.Outbox) (io.ReadCloser, error) {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+addr+path, nil)
	if err != nil {
		return nil, unreachable(addr, err)
	}
	response, err := wire.Dial(transport, post, out)
	return bodyOf(addr, response, err)
}

func bodyOf(addr string, response *http.Response, err error) (io.ReadCloser, error) {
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
