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
)

// Stream opens a duplex stream to a member's handler: one HTTP/2 request, on a connection of its own, whose body is
// out. It runs receive on the response's body, and closes both when that returns. Ending ctx ends the reading.
// Stream's own errors are rpc.UnreachableErrors.
func (id *Identity) Stream(
	ctx context.Context, addr string, target url.URL, out *duplex.Outbox, receive func(in io.Reader) error,
) error {
	defer out.Close()
	conn, err := id.connect(ctx, addr, func() {})
	if err != nil {
		return &rpc.UnreachableError{Addr: addr, Err: err}
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	response, err := duplex.Dial(conn, newRequest(ctx, &target), out)
	response, err = accepted(addr, response, err)
	if err != nil {
		return err
	}
	return &rpc.UnreachableError{Addr: addr, Sent: true, Err: receive(response.Body)}
}

// sendBytes is the most that the accepting end of a stream sends in one write.
const sendBytes = 256 << 10

// Accept answers a Stream. It sends what is put in out, and runs receive on the request's body. When either half
// ends, so does the other.
func Accept(w http.ResponseWriter, r *http.Request, out *duplex.Outbox, receive func(in io.Reader)) {
	response := http.NewResponseController(w)
	var running sync.WaitGroup
	running.Go(func() {
		defer out.Close()
		for buffer := make([]byte, sendBytes); response.Flush() == nil; {
			n, err := out.Read(buffer)
			if err != nil {
				return
			}
			_, _ = w.Write(buffer[:n]) // the flush reports a failure
		}
	})
	running.Go(func() {
		<-out.Closed()
		// A deadline in the past resets the stream, which ends a read or a write that waits for the other end.
		_ = response.SetWriteDeadline(time.Unix(1, 0))
	})
	receive(r.Body)
	_ = out.Close()
	running.Wait()
}
