package gateway

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestPlainHTTPOffLoopbackMustBeAskedFor(t *testing.T) {
	require.ErrorContains(t, Config{}.checkPlainHTTP(false), "--plain-http")
	require.NoError(t, Config{}.checkPlainHTTP(true))
	require.NoError(t, Config{PlainHTTP: true}.checkPlainHTTP(false))
	require.NoError(t, Config{TLSCert: "cert.pem"}.checkPlainHTTP(false))
}

func TestAGatewayThatNeedsNoSecretIsGuardedFromWebPages(t *testing.T) {
	const secret = "a-bootstrap-key-that-is-not-public"
	for name, c := range map[string]struct {
		cfg                                    Config
		onLoopback, refusesHost, refusesOrigin bool
	}{
		"the development key":      {Config{AdminKey: api.DevelopmentKey + "\n"}, false, true, true},
		"open routes on loopback":  {Config{AdminKey: secret, OpenRoutes: true}, true, true, true},
		"open routes on a network": {Config{AdminKey: secret, OpenRoutes: true}, false, false, true},
		"a list of names":          {Config{AdminKey: secret, AllowedHosts: []string{"a.example"}}, false, true, true},
		"only secrets":             {Config{AdminKey: secret}, true, false, false},
	} {
		refuses := func(url, origin string) bool {
			request := httptest.NewRequest(http.MethodPost, url, nil)
			request.Header.Set("Origin", origin)
			answer := httptest.NewRecorder()
			c.cfg.guardFromWebPages(c.onLoopback, http.NotFoundHandler()).ServeHTTP(answer, request)
			return answer.Code != http.StatusNotFound
		}
		assert.False(t, refuses("http://127.0.0.1/", ""), name)
		assert.Equal(t, c.refusesHost, refuses("http://page.example/", ""), name)
		assert.Equal(t, c.refusesOrigin, refuses("http://127.0.0.1/", "http://page.example"), name)
	}
}

// pipes is a port in memory.
type pipes struct {
	dialed chan net.Conn
	closed context.Context
	close  func()
	dials  atomic.Int64
}

func (p *pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	p.dials.Add(1)
	p.dialed <- far
	return near, nil
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.dialed:
		return conn, nil
	case <-p.closed.Done():
		return nil, net.ErrClosed
	}
}

func (*pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (p *pipes) Close() error {
	p.close()
	return nil
}

func TestAnOldConnectionIsReplacedAndItsRequestsGoOn(t *testing.T) {
	const longRequest = 2 * maxConnectionAge
	synctest.Test(t, func(t *testing.T) {
		port := &pipes{dialed: make(chan net.Conn)}
		port.closed, port.close = context.WithCancel(t.Context())
		handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/long" {
				_ = http.NewResponseController(w).Flush()
				time.Sleep(longRequest)
			}
			_, _ = io.WriteString(w, "done")
		})
		var serving sync.WaitGroup
		serving.Go(func() { assert.NoError(t, serve(t.Context(), port, nil, handler, slog.New(slog.DiscardHandler))) })
		t.Cleanup(serving.Wait) // the bubble's clock stops when the test ends, and stopping takes time
		transport := &http.Transport{DialContext: port.dial, Protocols: new(http.Protocols)}
		transport.Protocols.SetUnencryptedHTTP2(true)
		defer transport.CloseIdleConnections()
		c := http.Client{Transport: transport}

		long, err := c.Get("http://gateway/long")
		require.NoError(t, err)
		defer long.Body.Close()
		for began := time.Now(); time.Since(began) < maxConnectionAge+5*time.Second; time.Sleep(time.Second) {
			short, err := c.Get("http://gateway/")
			require.NoError(t, err)
			require.NoError(t, short.Body.Close())
		}
		require.EqualValues(t, 2, port.dials.Load())
		answer, err := io.ReadAll(long.Body)
		require.NoError(t, err)
		require.Equal(t, "done", string(answer))
	})
}
