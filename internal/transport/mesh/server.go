package mesh

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/rpc"
)

// Serve answers members on the listener until ctx ends, then cuts them off.
func (id *Identity) Serve(ctx context.Context, on net.Listener, handler http.Handler, log *slog.Logger) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		Protocols:         onlyHTTP2(),
		HTTP2:             tuned(uploadWindowBytes, uploadConnectionBytes),
		ReadHeaderTimeout: prefaceTimeout,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	defer func() { _ = server.Close() }()
	err := server.Serve(id.listen(ctx, on, handler, log))
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// Mux holds the calls and streams that a service answers. It is an rpc.Server.
type Mux struct{ *http.ServeMux }

// NewMux has no routes.
func NewMux() Mux { return Mux{http.NewServeMux()} }

// HandleCall sends a response in one piece, since each write to an HTTP/2 stream is handed between goroutines.
func (m Mux) HandleCall(path string, handle rpc.Responder) {
	m.handleRequest(path, func(ctx context.Context, request []byte, w http.ResponseWriter) {
		response := responses.Get().(*bytes.Buffer)
		response.Reset()
		handle(ctx, request, response)
		w.Header().Set("Content-Length", strconv.Itoa(response.Len()))
		_, err := w.Write(response.Bytes())
		if err == nil && response.Cap() <= maxPooledBytes { // a failed write may still be reading it
			responses.Put(response)
		}
	})
}

// HandleDownload sends a response in pieces, so it holds little of it at a time.
func (m Mux) HandleDownload(path string, handle rpc.Responder) {
	m.handleRequest(path, func(ctx context.Context, request []byte, w http.ResponseWriter) {
		pieces := downloads.Get().(*bufio.Writer)
		pieces.Reset(w)
		handle(ctx, request, pieces)
		if pieces.Flush() == nil {
			downloads.Put(pieces)
		}
	})
}

// handleRequest serves a request that comes whole.
func (m Mux) handleRequest(path string, respond func(ctx context.Context, request []byte, w http.ResponseWriter)) {
	m.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		request, err := readBody(r.Body, r.ContentLength)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		// These spare net/http from guessing the type and formatting the date.
		w.Header()["Content-Type"] = nil
		w.Header()["Date"] = nil
		respond(r.Context(), request, w)
	})
}

var (
	responses = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	downloads = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, downloadPieceBytes) }}
)

// maxPooledBytes keeps a small call, such as a long poll, from holding the buffer of a large one.
const maxPooledBytes = 1 << 20

// maxCallBytes bounds the request of a call, and its response.
const maxCallBytes = 256 << 20

func readBody(body io.Reader, length int64) ([]byte, error) {
	all, err := wire.ReadAll(body, length, maxCallBytes+1)
	if len(all) > maxCallBytes {
		return nil, fmt.Errorf("a call between services carries at most %d bytes", maxCallBytes)
	}
	return all, err
}
