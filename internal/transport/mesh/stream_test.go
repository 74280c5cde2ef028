package mesh

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/transport/duplex"
)

var echoURL = url.URL{Path: "/echo"}

// echoing sends each frame back, and says when a stream has ended.
func echoing(ended chan<- struct{}) Mux {
	mux := NewMux()
	mux.HandleFunc(echoURL.Path, func(w http.ResponseWriter, r *http.Request) {
		out := duplex.NewOutbox(1 << 30)
		Accept(w, r, out, func(in io.Reader) {
			for frames := wire.NewReader(in, 1<<30); ; {
				kind, body, err := frames.Next()
				if err != nil || out.Put(wire.NewFrame(kind, body)) != nil {
					return
				}
			}
		})
		ended <- struct{}{}
	})
	return mux
}

func TestAStreamCarriesFramesOfAnySizeBothWaysInOrder(t *testing.T) {
	ended := make(chan struct{}, 1)
	id, addr := member(t.Context(), t, echoing(ended))
	out := duplex.NewOutbox(1 << 30)
	var sent [][]byte
	for _, size := range []int{0, 1, 16 << 10, 1<<20 + 1, 20 << 20, 3} {
		body := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(body)
		sent = append(sent, body)
		require.NoError(t, out.Put(wire.NewFrame(7, body)))
	}
	err := id.Stream(t.Context(), addr, echoURL, out, func(in io.Reader) error {
		frames := wire.NewReader(in, 1<<30)
		for _, want := range sent {
			_, got, err := frames.Next()
			require.NoError(t, err)
			require.True(t, bytes.Equal(want, got), "the frame of %d bytes", len(want))
		}
		_ = out.Close()
		_, _, err := frames.Next()
		return err
	})
	requireUnreachable(t, err, true)
	<-ended
}

func TestAStockClientCanUseAStreamToo(t *testing.T) {
	ended := make(chan struct{}, 1)
	id, addr := member(t.Context(), t, echoing(ended))
	out := duplex.NewOutbox(1)
	require.NoError(t, out.Put(wire.NewFrame(7, []byte("there and back"))))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+addr+echoURL.Path, nil)
	require.NoError(t, err)
	response, err := duplex.Dial(stock(id), request, out)
	require.NoError(t, err)
	_, body, err := wire.NewReader(response.Body, 100).Next()
	require.NoError(t, err)
	require.Equal(t, "there and back", string(body))
	require.NoError(t, response.Body.Close())
	<-ended
}

func TestAStreamIsRefusedWithItsReason(t *testing.T) {
	mux := NewMux()
	mux.HandleFunc(echoURL.Path, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "not now", http.StatusGone)
	})
	id, addr := member(t.Context(), t, mux)
	out := duplex.NewOutbox(1)
	err := id.Stream(t.Context(), addr, echoURL, out, nil)
	require.ErrorContains(t, err, "410 Gone: not now")
	requireUnreachable(t, err, false)
	require.ErrorIs(t, out.Put(wire.NewFrame(1)), duplex.ErrOutboxClosed)
}

// freezer passes one connection on to addr, until it is told to take bytes and deliver none.
func freezer(t *testing.T, addr string) (via string, frozen *atomic.Bool) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	far, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	t.Cleanup(func() { _ = far.Close() })
	frozen = new(atomic.Bool)
	pass := func(to, from net.Conn) {
		for buffer := make([]byte, 1<<16); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			if !frozen.Load() {
				_, _ = to.Write(buffer[:n])
			}
		}
	}
	go func() {
		if near, err := listener.Accept(); err == nil {
			go pass(near, far)
			pass(far, near)
		}
	}()
	return listener.Addr().String(), frozen
}

func TestBothEndsGiveUpAStreamThatHasFallenSilent(t *testing.T) {
	t.Parallel()
	ended := make(chan struct{}, 1)
	id, addr := member(t.Context(), t, echoing(ended))
	via, frozen := freezer(t, addr)
	err := id.Stream(t.Context(), via, echoURL, duplex.NewOutbox(1), func(in io.Reader) error {
		frozen.Store(true)
		_, err := in.Read(make([]byte, 1))
		return err
	})
	requireUnreachable(t, err, true)
	<-ended
}

func TestAHandlerThatIsNotReadingLearnsThatItsCallerHasGone(t *testing.T) {
	mux := NewMux()
	ended := make(chan struct{})
	mux.HandleFunc(echoURL.Path, func(w http.ResponseWriter, r *http.Request) {
		Accept(w, r, duplex.NewOutbox(1), func(io.Reader) { <-r.Context().Done() })
		close(ended)
	})
	id, addr := member(t.Context(), t, mux)
	err := id.Stream(t.Context(), addr, echoURL, duplex.NewOutbox(1), func(io.Reader) error { return io.EOF })
	require.ErrorIs(t, err, io.EOF)
	<-ended
}

func TestClosingItsOutboxEndsAnAcceptedStreamThatNobodyReads(t *testing.T) {
	mux := NewMux()
	out := duplex.NewOutbox(1)
	require.NoError(t, out.Put(wire.NewFrame(1, make([]byte, 64<<20))))
	ctx, ended := context.WithCancel(t.Context())
	mux.HandleFunc(echoURL.Path, func(w http.ResponseWriter, r *http.Request) {
		Accept(w, r, out, func(in io.Reader) { _, _ = io.Copy(io.Discard, in) })
		ended()
	})
	id, addr := member(t.Context(), t, mux)
	err := id.Stream(t.Context(), addr, echoURL, duplex.NewOutbox(1), func(in io.Reader) error {
		// The sender is then in the midst of a frame that the sockets cannot hold.
		_, err := io.CopyN(io.Discard, in, 1)
		require.NoError(t, err)
		_ = out.Close()
		<-ctx.Done()
		return ctx.Err()
	})
	require.ErrorIs(t, err, context.Canceled)
}
