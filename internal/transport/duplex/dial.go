// Package duplex carries frames both ways on one HTTP/2 request, for the client and between services.
package duplex

import (
	"context"
	"io"
	"net/http"
)

// Dial opens a duplex stream: a request whose body is the Outbox. It returns once
// the response's headers arrive, and the response's body is the receiving half.
// Closing that body, or ending the request's context, closes both halves.
func Dial(transport http.RoundTripper, request *http.Request, out *Outbox) (*http.Response, error) {
	request.Body, request.GetBody, request.ContentLength = out, nil, -1
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	// net/http stops watching the context while it waits for more of a request body.
	body := response.Body
	release := context.AfterFunc(request.Context(), func() { _ = body.Close() })
	response.Body = duplexBody{ReadCloser: body, release: release}
	return response, nil
}

type duplexBody struct {
	io.ReadCloser
	release func() bool
}

func (b duplexBody) Close() error {
	b.release()
	return b.ReadCloser.Close()
}
