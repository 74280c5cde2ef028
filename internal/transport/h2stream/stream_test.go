package h2stream

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"
)

var target = url.URL{Host: "member", Path: "/echo", RawQuery: "from=a%20b"}

type unbuffered struct{ net.Conn }

func (unbuffered) Flush() error { return nil }

func echo(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || r.URL.Path != "/echo" || r.URL.Query().Get("from") != "a b" {
		http.Error(w, "not here", http.StatusGone)
		return
	}
	chunks := make(chan []byte, 1<<16)
	go func() {
		defer close(chunks)
		buffer := make([]byte, 100_000)
		for err := error(nil); err == nil; {
			var n int
			n, err = r.Body.Read(buffer)
			chunks <- bytes.Clone(buffer[:n])
		}
	}()
	response := http.NewResponseController(w)
	_ = response.Flush()
	for chunk := range chunks {
		_, _ = w.Write(chunk)
		_ = response.Flush()
	}
}

func onlyHTTP2() *http.Protocols {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	return &protocols
}

// The stock ends have small windows and frames, and ping, so that ours must heed all three.
var stockConfig = &http.HTTP2Config{
	MaxReadFrameSize:              defaultFrameBytes,
	MaxReceiveBufferPerStream:     70_000,
	MaxReceiveBufferPerConnection: 100_000,
	SendPingTimeout:               time.Millisecond,
}

var servers = map[string]func(t *testing.T, listener net.Listener){
	"ours": func(t *testing.T, listener net.Listener) {
		if conn, err := listener.Accept(); err == nil {
			_ = Serve(t.Context(), unbuffered{conn}, http.HandlerFunc(echo))
		}
	},
	"net/http": func(_ *testing.T, listener net.Listener) {
		_ = (&http.Server{Handler: http.HandlerFunc(echo), Protocols: onlyHTTP2(), HTTP2: stockConfig}).Serve(listener)
	},
}

// Each client sends a body, and returns the answer's.
var clients = map[string]func(t *testing.T, addr string, body []byte) io.ReadCloser{
	"ours": func(t *testing.T, addr string, body []byte) io.ReadCloser {
		conn, err := net.Dial("tcp", addr)
		require.NoError(t, err)
		s, err := Post(unbuffered{conn}, target)
		require.NoError(t, err)
		go func() {
			for size := 1; len(body) > 0; size = size*7%(3<<20) + 1 {
				n, _ := s.Write(body[:min(size, len(body))])
				body = body[max(n, 1):]
			}
			_ = s.Flush()
			_ = s.send(func() error { return s.framer.WriteData(streamID, true, nil) })
		}()
		return s
	},
	"net/http": func(t *testing.T, addr string, body []byte) io.ReadCloser {
		client := http.Client{Transport: &http.Transport{Protocols: onlyHTTP2(), HTTP2: stockConfig}}
		response, err := client.Post("http://"+addr+target.RequestURI(), "", bytes.NewReader(body))
		require.NoError(t, err)
		return response.Body
	},
}

func listen(t *testing.T, serve func(*testing.T, net.Listener)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go serve(t, listener)
	return listener.Addr().String()
}

func TestEachEndWorksWithItselfAndWithNetHTTP(t *testing.T) {
	body := make([]byte, refillBytes+refillBytes/4)
	_, _ = rand.NewChaCha8([32]byte{}).Read(body)
	for _, pair := range [][2]string{{"ours", "ours"}, {"ours", "net/http"}, {"net/http", "ours"}} {
		t.Run(pair[0]+" to "+pair[1], func(t *testing.T) {
			answer := clients[pair[0]](t, listen(t, servers[pair[1]]), body)
			defer answer.Close()
			got, err := io.ReadAll(answer)
			require.NoError(t, err)
			require.True(t, bytes.Equal(body, got))
		})
	}
}

func TestARefusalGivesItsReason(t *testing.T) {
	for name, serve := range servers {
		conn, err := net.Dial("tcp", listen(t, serve))
		require.NoError(t, err)
		_, err = Post(unbuffered{conn}, url.URL{Host: "member", Path: "/other"})
		require.EqualError(t, err, "410 Gone: not here", name)
	}
}

// scripted is a started Stream whose other end the test plays. What the Stream sends goes to receive.
func scripted(t *testing.T, receive func(http2.Frame)) (*Stream, *http2.Framer, net.Conn) {
	near, far := net.Pipe()
	other := http2.NewFramer(far, far)
	go func() {
		for frame, err := other.ReadFrame(); err == nil; frame, err = other.ReadFrame() {
			receive(frame)
		}
	}()
	s := newStream(unbuffered{near})
	require.NoError(t, s.start())
	t.Cleanup(func() { _ = s.Close() })
	return s, other, far
}

func TestWhatIsReadIsGivenBackToBothWindows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		granted := map[uint32]uint32{}
		s, other, _ := scripted(t, func(frame http2.Frame) {
			if update, ok := frame.(*http2.WindowUpdateFrame); ok {
				granted[update.StreamID] += update.Increment
			}
		})
		const padding = 9 // and one byte more, which gives its length
		data := bytes.Repeat([]byte{7}, maxFrameBytes-padding-1)
		go func() {
			for range refillBytes / maxFrameBytes {
				_ = other.WriteDataPadded(streamID, false, data, make([]byte, padding))
			}
			_ = other.WriteData(streamID, true, nil)
		}()
		got, err := io.ReadAll(s)
		require.NoError(t, err)
		require.True(t, bytes.Equal(bytes.Repeat(data, refillBytes/maxFrameBytes), got))
		synctest.Wait()
		require.Equal(t, map[uint32]uint32{0: windowBytes - defaultWindowBytes + refillBytes, 1: refillBytes}, granted)
	})
}

func TestACutConnectionIsNotTheEndOfABody(t *testing.T) {
	s, _, far := scripted(t, func(http2.Frame) {})
	require.NoError(t, far.Close())
	_, err := io.ReadAll(s)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestAnEndThatIsBusyIsWaitedForAndOneThatIsSilentIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pings atomic.Int64
		s, other, _ := scripted(t, func(frame http2.Frame) {
			if ping, ok := frame.(*http2.PingFrame); ok && !ping.IsAck() {
				pings.Add(1)
			}
		})
		time.Sleep(time.Minute)
		synctest.Wait()
		require.Equal(t, int64(time.Minute/pingInterval), pings.Load(), "an end that does not read is still heard")

		began := time.Now()
		go func() {
			for range 60 {
				time.Sleep(time.Second)
				_ = other.WritePing(false, [8]byte{})
			}
		}()
		_, err := s.Read(make([]byte, 1))
		require.ErrorIs(t, err, errSilent)
		require.InDelta(t, time.Minute+silentIntervals*pingInterval, time.Since(began), float64(pingInterval))
	})
}

func TestPingsThatHavePiledUpAreAllAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pings = 3 * maxReplies
		answers := 0
		s, other, _ := scripted(t, func(frame http2.Frame) {
			if ping, ok := frame.(*http2.PingFrame); ok && ping.IsAck() {
				answers++
				time.Sleep(time.Millisecond)
			}
		})
		go func() {
			for range pings {
				_ = other.WritePing(false, [8]byte{})
			}
			_ = other.WriteData(streamID, true, nil)
		}()
		_, err := io.ReadAll(s)
		require.NoError(t, err)
		time.Sleep(time.Second)
		synctest.Wait()
		require.Equal(t, pings, answers)
	})
}

func TestAnEndThatPingsButTakesNothingIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, other, _ := scripted(t, func(frame http2.Frame) {
			if _, ok := frame.(*http2.PingFrame); ok {
				<-t.Context().Done()
			}
		})
		go func() {
			for range 2 * maxReplies {
				_ = other.WritePing(false, [8]byte{})
			}
		}()
		_, err := s.Read(make([]byte, 1))
		require.ErrorIs(t, err, errStalled)
	})
}
