package client_test

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// longWait is far longer than anything should take.
const longWait = time.Minute

var mockFeed = uuid.MustParse("00000000-0000-4000-8000-00000000feed")

func unstarted(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server
}

// gateway starts a mock gateway, and returns its URL.
func gateway(t *testing.T, handler http.HandlerFunc) string {
	server := unstarted(t, handler)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	return server.URL
}

// stopped is the URL of a gateway that has just stopped.
func stopped(t *testing.T) string {
	server := unstarted(t, nil)
	server.Start()
	server.Close()
	return server.URL
}

func connect(t *testing.T, cfg client.Config) *client.Client {
	t.Helper()
	c, err := client.New(cfg)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func connectTo(t *testing.T, endpoints ...string) *client.Client {
	t.Helper()
	return connect(t, client.Config{Endpoints: endpoints})
}

func answer[Body any](body Body) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(body) }
}

func refuse(code api.Code) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(code.Status())
		answer(api.Errorf(code, "the mock says %s", code))(w, r)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// script answers each request with the next handler, and the rest with the last.
// It keeps the first requests' bodies.
func script(handlers ...http.HandlerFunc) (http.HandlerFunc, chan string) {
	bodies := make(chan string, 1000)
	next := make(chan http.HandlerFunc, len(handlers))
	for _, handler := range handlers {
		next <- handler
	}
	close(next)
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		select {
		case bodies <- string(body):
		default:
		}
		handler, ok := <-next
		if !ok {
			handler = handlers[len(handlers)-1]
		}
		handler(w, r)
	}, bodies
}

func send(w http.ResponseWriter, frames ...wire.Frame) {
	for _, frame := range frames {
		_, _ = frame.WriteTo(w)
	}
	_ = http.NewResponseController(w).Flush()
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(longWait):
		require.FailNow(t, "nothing arrived")
	}
	return value
}

// ended is a context that is over. A call that would wait fails with it at once.
func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// producerStream is the gateway's end of one stream, which the test plays by hand.
type producerStream struct {
	sends chan stream.Send
	// Closing replies breaks the stream.
	replies chan wire.Frame
}

// producerGateway opens producers that resume after the given offset.
func producerGateway(t *testing.T, resumeAfter int64) (string, chan producerStream) {
	return sessionGateway(t, func() api.ProducerSession {
		return api.ProducerSession{FeedID: mockFeed, ProducerID: uuid.New(), Epoch: 1, ResumeAfter: resumeAfter}
	})
}

func sessionGateway(t *testing.T, open func() api.ProducerSession) (string, chan producerStream) {
	streams := make(chan producerStream, 100)
	return gateway(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == api.RouteProducerOpen {
			answer(open())(w, r)
			return
		}
		s := producerStream{make(chan stream.Send, 10_000), make(chan wire.Frame, 10_000)}
		send(w)
		streams <- s
		go s.read(r.Body)
		for {
			select {
			case frame, open := <-s.replies:
				if !open {
					hangUp(w, r)
				}
				send(w, frame)
			case <-r.Context().Done():
				return
			}
		}
	}), streams
}

func (s producerStream) read(body io.Reader) {
	defer close(s.sends)
	frames := wire.NewReader(body, batch.MaxFrameBytes)
	for {
		kind, frame, err := frames.Next()
		if err != nil {
			return
		}
		if sent, err := stream.ParseSendFrame(kind, frame); err == nil {
			s.sends <- sent
		}
	}
}

// ack stamps each record of a batch of unbroken offsets with its offset plus one.
func (s producerStream) ack(sent stream.Send) {
	receipt := stream.Receipt{Span: order.Span{Last: order.Windows - 1}, First: order.Stamp(sent.Base + 1)}
	s.replies <- stream.Ack{Through: sent.Last(), Receipts: []stream.Receipt{receipt}}.Frame()
}

func offsets(sent stream.Send) (all []int64) {
	for i := range sent.Batch.Len() {
		all = append(all, int64(sent.Offset(i)))
	}
	return all
}
