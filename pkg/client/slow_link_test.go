package client

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// slowLink is a network in memory, whose buffers take all that is written at once.
type slowLink struct {
	bytesPerSecond time.Duration
	frozen         atomic.Bool
	accepted       chan net.Conn
	close          func()
}

func (l *slowLink) dial(context.Context, string, string) (net.Conn, error) {
	client, near := net.Pipe()
	far, server := net.Pipe()
	go l.carry(near, far)
	go l.carry(far, near)
	l.accepted <- server
	return client, nil
}

func (l *slowLink) carry(from, to net.Conn) {
	packets := make(chan []byte, 1<<14)
	go func() {
		defer close(packets)
		for {
			packet := make([]byte, 4<<10)
			n, err := from.Read(packet)
			if err != nil {
				return
			}
			packets <- packet[:n]
		}
	}()
	defer func() { _ = to.Close() }()
	for packet := range packets {
		time.Sleep(time.Duration(len(packet)) * time.Second / l.bytesPerSecond)
		if !l.frozen.Load() {
			_, _ = to.Write(packet)
		}
	}
}

func (l *slowLink) Accept() (net.Conn, error) {
	if conn, open := <-l.accepted; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (*slowLink) Addr() net.Addr { return &net.TCPAddr{} }

func (l *slowLink) Close() error {
	l.close()
	return nil
}

// overLink makes a Client that tries each call once, and a server that is tuned as a gateway is.
func overLink(t *testing.T, bytesPerSecond time.Duration, handler http.HandlerFunc) (*Client, *slowLink) {
	link := &slowLink{bytesPerSecond: bytesPerSecond, accepted: make(chan net.Conn)}
	link.close = sync.OnceFunc(func() { close(link.accepted) })
	server := &http.Server{
		Handler: handler, Protocols: new(http.Protocols), ErrorLog: log.New(io.Discard, "", 0),
		HTTP2: &http.HTTP2Config{
			MaxReadFrameSize: 1 << 20, MaxReceiveBufferPerStream: 2 << 20, MaxReceiveBufferPerConnection: 32 << 20,
			SendPingTimeout: 15 * time.Second, PingTimeout: 15 * time.Second,
		},
	}
	server.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = server.Serve(link) }()
	t.Cleanup(func() {
		_ = server.Close()
		time.Sleep(time.Hour) // for the link to empty
	})
	c, err := New(Config{Endpoints: []string{"gateway:7070"}, RetryFor: -1})
	require.NoError(t, err)
	path := c.gateways.next().path
	path.http2 = newHTTP2(link.dial, false, nil, path.uploadTime)
	return c, link
}

var echoRoute = route[[]byte, []byte]{method: http.MethodPost, path: "/echo"}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, _ = w.Write(body)
}

func requireEcho(t *testing.T, c *Client, size int) {
	t.Helper()
	sent := bytes.Repeat([]byte("x"), size)
	got, err := echoRoute.call(t.Context(), c, sent)
	require.NoError(t, err)
	require.True(t, bytes.Equal(sent, got))
}

func TestALargeCallCrossesTheSlowestLinkAtTheFirstAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := overLink(t, slowestBytesPerSecond, echo)
		requireEcho(t, c, 1)
		requireEcho(t, c, 2<<20)
		requireEcho(t, c, 2<<20)
	})
}

func TestAProxyMaySayNothingDuringAnUpload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := overLink(t, slowestBytesPerSecond, func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(slowestTime(int(r.ContentLength)))
			w.Header().Set("Server", "a proxy")
			echo(w, r)
		})
		requireEcho(t, c, 512<<10)
		requireEcho(t, c, 512<<10)
	})
}

func TestAFrozenGatewayIsNoticedWithinThreePings(t *testing.T) {
	for name, c := range map[string]struct{ first, second int }{
		"on a new connection": {0, 2 << 20},
		"during a small call": {1, 1},
		"during an upload":    {1, 2 << 20},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, link := overLink(t, 100<<20, echo)
			if c.first > 0 {
				requireEcho(t, client, c.first)
			}
			link.frozen.Store(true)
			began := time.Now()
			_, err := echoRoute.call(t.Context(), client, make([]byte, c.second))
			require.ErrorContains(t, err, errSilent.Error(), name)
			require.LessOrEqual(t, time.Since(began), 2250*time.Millisecond, name)
		})
	}
}

func TestAnAnswerThatStallsIsGivenUp(t *testing.T) {
	for _, begins := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			c, _ := overLink(t, 100<<20, func(w http.ResponseWriter, r *http.Request) {
				if begins {
					_ = http.NewResponseController(w).Flush()
				}
				<-r.Context().Done()
			})
			_, err := echoRoute.call(t.Context(), c, nil)
			require.ErrorContains(t, err, errStalled.Error())
		})
	}
}

func TestABusyProducerChangesStreamsWithoutSendingABatchTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var streams, records atomic.Int64
		c, _ := overLink(t, 100<<20, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == api.RouteProducerOpen {
				_ = json.NewEncoder(w).Encode(api.ProducerSession{ResumeAfter: -1})
				return
			}
			streams.Add(1)
			for frames := wire.NewReader(r.Body, batch.MaxFrameBytes); ; {
				_ = http.NewResponseController(w).Flush()
				kind, frame, err := frames.Next()
				if err != nil {
					return
				}
				sent, _ := stream.ParseSendFrame(kind, frame)
				records.Add(int64(sent.Batch.Len()))
				time.Sleep(2 * time.Second)
				_, _ = stream.Ack{Through: sent.Last(), Receipts: make([]stream.Receipt, 1)}.Frame().WriteTo(w)
			}
		})
		p, err := c.NewProducer(t.Context(), ProducerConfig{})
		require.NoError(t, err)
		defer p.Close()
		const seconds = 150
		for range seconds {
			_, err := p.Send(t.Context(), Message{Key: []byte("k")})
			require.NoError(t, err)
			time.Sleep(time.Second)
		}
		_, err = p.Flush(t.Context())
		require.NoError(t, err)
		require.EqualValues(t, 3, streams.Load())
		require.EqualValues(t, seconds, records.Load())
	})
}

func TestFramesGrowOnlyAsTheLinkProvesFast(t *testing.T) {
	var p pace
	p.observe(4<<10, time.Microsecond)
	p.observe(1<<20, time.Minute)
	require.Equal(t, minFrameBytes, p.frameBytes())
	p.observe(DefaultBatchBytes, 10*time.Millisecond)
	p.observe(1, time.Second)
	require.Equal(t, maxFrameBytes, p.frameBytes())
	p.forget()
	require.Equal(t, minFrameBytes, p.frameBytes())
}

func TestAFindingLastsLongerEachTimeThatItIsConfirmed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f finding
		lasts := func() time.Duration {
			began := time.Now()
			for f.note(); f.holds(); time.Sleep(time.Second) {
				f.note()
			}
			return time.Since(began)
		}
		require.False(t, f.holds())
		for _, minutes := range []time.Duration{1, 2, 4, 8, 16, 32, 60, 60} {
			require.Equal(t, minutes*time.Minute, lasts())
		}
		time.Sleep(maxFindingAge)
		require.Equal(t, time.Minute, lasts())
	})
}
