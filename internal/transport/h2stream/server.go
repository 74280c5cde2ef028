package h2stream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/net/http2"
)

// oneRequest is Post's word that it will make no other request on its connection. Its id is from the range that is
// kept for private use, and any other server ignores it.
var oneRequest = http2.Setting{ID: 0xf001, Val: 1}

// lingerTime is how long a client has to read the end of a response before its connection is cut.
const lingerTime = time.Second

var errNotHTTP2 = errors.New("the connection does not begin as HTTP/2")

// Sniff reads a client's preface and first settings, and reports whether they come from Post. Whoever serves the
// connection must be given the bytes that it has read.
func Sniff(conn io.Reader) (fromPost bool, read []byte, err error) {
	var seen bytes.Buffer
	conn = io.TeeReader(conn, &seen)
	if err := readPreface(conn); err != nil {
		return false, nil, err
	}
	framer := http2.NewFramer(nil, conn)
	framer.SetMaxReadFrameSize(defaultFrameBytes)
	frame, err := framer.ReadFrame()
	if err != nil {
		return false, nil, err
	}
	settings, ok := frame.(*http2.SettingsFrame)
	if !ok {
		return false, nil, errNotHTTP2
	}
	_, fromPost = settings.Value(oneRequest.ID)
	return fromPost, seen.Bytes(), nil
}

func readPreface(conn io.Reader) error {
	preface := make([]byte, len(http2.ClientPreface))
	if _, err := io.ReadFull(conn, preface); err != nil {
		return err
	}
	if string(preface) != http2.ClientPreface {
		return errNotHTTP2
	}
	return nil
}

// Serve has a handler answer a connection's one request, and then closes the connection. So does ending ctx, or
// closing the request's body. Of the headers only the method, the URL and the status are carried.
func Serve(ctx context.Context, conn Conn, handler http.Handler) error {
	s := newStream(conn)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = s.Close() })
	go func() {
		<-s.closed
		cancel()
	}()
	request, err := s.readRequest(ctx)
	if err != nil {
		return err
	}
	w := &response{stream: s}
	handler.ServeHTTP(w, request)
	if err := w.FlushError(); err != nil {
		return err
	}
	if err := s.send(func() error { return s.framer.WriteData(streamID, true, nil) }); err != nil {
		return err
	}
	// Closing a socket that has unread bytes resets it, which on some systems takes the response from the client.
	defer time.AfterFunc(lingerTime, func() { _ = s.Close() }).Stop()
	_, _ = io.Copy(io.Discard, s)
	<-s.closed
	return nil
}

func (s *Stream) readRequest(ctx context.Context) (*http.Request, error) {
	if err := s.start(http2.Setting{ID: http2.SettingMaxConcurrentStreams, Val: 1}); err != nil {
		return nil, err
	}
	if err := readPreface(watchedReader{s}); err != nil {
		return nil, err
	}
	headers, err := s.readHeaders()
	if err != nil {
		return nil, err
	}
	return http.NewRequestWithContext(ctx, headers.PseudoValue("method"), headers.PseudoValue("path"), s)
}

// response is the handler's http.ResponseWriter.
type response struct {
	stream *Stream
	begun  bool
}

func (*response) Header() http.Header { return http.Header{} }

func (r *response) WriteHeader(status int) {
	if !r.begun {
		r.begun = true
		_ = r.stream.sendHeaders(":status", strconv.Itoa(status)) // a failure shows in the next flush
	}
}

func (r *response) Write(p []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	return r.stream.Write(p)
}

// FlushError is what http.ResponseController calls.
func (r *response) FlushError() error {
	r.WriteHeader(http.StatusOK)
	return r.stream.Flush()
}
