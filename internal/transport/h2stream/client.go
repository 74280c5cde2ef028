package h2stream

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"golang.org/x/net/http2"
)

// maxReasonBytes of a refusal's body go into its error.
const maxReasonBytes = 512

// Post begins a request on a new connection, and waits for the server's 200. No body has been sent if it fails, and
// then conn is closed.
func Post(conn Conn, target url.URL) (*Stream, error) {
	s := newStream(conn)
	_, _ = s.frames.WriteString(http2.ClientPreface) // it fits the buffer
	if err := s.start(oneRequest, http2.Setting{ID: http2.SettingEnablePush, Val: 0}); err != nil {
		return nil, err
	}
	err := s.sendHeaders(
		":method", http.MethodPost, ":scheme", "https", ":authority", target.Host, ":path", target.RequestURI())
	if err != nil {
		return nil, err
	}
	response, err := s.readHeaders()
	if err != nil {
		return nil, err
	}
	status, _ := strconv.Atoi(response.PseudoValue("status"))
	if status != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(s, maxReasonBytes))
		return nil, s.fail(fmt.Errorf("%d %s: %s", status, http.StatusText(status), bytes.TrimSpace(reason)))
	}
	return s, nil
}
