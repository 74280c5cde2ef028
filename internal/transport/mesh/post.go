package mesh

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/whitewater-go/whitewater/internal/rpc"
)

// Post sends a JSON request to a member, and returns the response's body.
func Post[Request any](ctx context.Context, transport http.RoundTripper, addr, path string, request Request) (io.ReadCloser, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, fmt.Errorf("encoding a request for %s: %w", path, err)
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+addr+path, bytes.NewReader(body))
	if err != nil {
		return nil, Unreachable(addr, err)
	}
	response, err := transport.RoundTrip(post)
	if err != nil {
		return nil, Unreachable(addr, err)
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 512))
		return nil, &rpc.UnreachableError{Addr: addr, Err: fmt.Errorf("%s: %s", response.Status, bytes.TrimSpace(reason))}
	}
	return response.Body, nil
}

// Unreachable describes a call that a connection has failed.
func Unreachable(addr string, err error) *rpc.UnreachableError {
	op, ok := errors.AsType[*net.OpError](err)
	return &rpc.UnreachableError{Addr: addr, Sent: !ok || op.Op != "dial", Err: err}
}
