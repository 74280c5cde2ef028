package mesh

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/transport/duplex"
	"github.com/whitewater-go/whitewater/internal/transport/h2stream"
)

// Stream opens a duplex stream to a member's handler: one HTTP/2 request, on a connection of its own, whose body is
// out. It runs receive on the response's body. The stream ends when receive returns, out is closed or ctx ends, and
// the error is an rpc.UnreachableError that says why.
func (id *Identity) Stream(
	ctx context.Context, addr string, target url.URL, out *duplex.Outbox, receive func(in io.Reader) error,
) error {
	defer out.Close()
	conn, err := id.dial(ctx, addr)
	if err != nil {
		return &rpc.UnreachableError{Addr: addr, Err: err}
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	target.Host = ServerName
	stream, err := h2stream.Post(streamConn{conn}, target)
	if err != nil {
		return &rpc.UnreachableError{Addr: addr, Err: err}
	}
	cut := func() { _ = stream.Close() }
	exchange(out, stream, stream.Flush, cut, func() { err = receive(stream) })
	return &rpc.UnreachableError{Addr: addr, Sent: true, Err: err}
}

// Accept answers a Stream, or any HTTP/2 client's duplex request. It sends what is put in out, and runs receive on
// the request's body.
func Accept(w http.ResponseWriter, r *http.Request, out *duplex.Outbox, receive func(in io.Reader)) {
	response := http.NewResponseController(w)
	cut := func() {
		_ = r.Body.Close()
		// Under net/http only a deadline ends a write that waits for the other end to read.
		_ = response.SetWriteDeadline(time.Unix(1, 0))
	}
	exchange(out, w, response.Flush, cut, func() { receive(r.Body) })
}

// exchange runs both halves of a stream. When either ends, it calls cut to end the other, and waits for that.
func exchange(out *duplex.Outbox, w io.Writer, flush func() error, cut, receive func()) {
	var running sync.WaitGroup
	defer running.Wait()
	defer out.Close()
	running.Go(func() {
		defer out.Close()
		for flush() == nil {
			frames, open := out.Take()
			if !open {
				return
			}
			_, _ = frames.WriteTo(w) // the flush reports a failure
		}
	})
	running.Go(func() {
		<-out.Closed()
		cut()
	})
	receive()
}
