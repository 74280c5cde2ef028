package client_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func trusting(server *httptest.Server) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
	config.RootCAs.AddCert(server.Certificate())
	return config
}

func TestACallFallsBackToHTTP1WithinOneAttempt(t *testing.T) {
	for name, prefaceHandler := range map[string]http.HandlerFunc{
		"refused": http.NotFound, "hung up on": hangUp, "not offered": nil,
	} {
		handler, bodies := script(answer(api.AppendResult{}))
		server := unstarted(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == "PRI" {
				prefaceHandler(w, r)
				return
			}
			handler(w, r)
		})
		var connections atomic.Int64
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				connections.Add(1)
			}
		}
		cfg := client.Config{RetryFor: -1}
		if prefaceHandler == nil {
			server.StartTLS()
			cfg.TLS = trusting(server)
		} else {
			server.Start()
		}
		cfg.Endpoints = []string{server.URL}
		c := connect(t, cfg)
		for range 3 {
			require.NoError(t, appendOne(t.Context(), c), name)
			require.Contains(t, <-bodies, `"a.b"`, name)
		}
		require.Empty(t, bodies, name)
		tries := 1
		if name == "hung up on" {
			tries = 2
		}
		require.EqualValues(t, 1+tries, connections.Load(), "HTTP/2 was %s", name)
	}
}

// dropsFirst hangs up on its first connection, once that has spoken.
type dropsFirst struct {
	net.Listener
	dropped bool
}

func (l *dropsFirst) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil || l.dropped {
		return conn, err
	}
	l.dropped = true
	_, _ = conn.Read(make([]byte, 1))
	_ = conn.Close()
	return l.Listener.Accept()
}

func TestOneDroppedConnectionDoesNotEndHTTP2(t *testing.T) {
	server := unstarted(t, func(w http.ResponseWriter, r *http.Request) { node(r.Proto)(w, r) })
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Listener = &dropsFirst{Listener: server.Listener}
	server.Start()
	c := connect(t, client.Config{Endpoints: []string{server.URL}, RetryFor: -1})
	require.Equal(t, "HTTP/1.1", nodesAnswering(t, c, 1))
	require.Equal(t, "HTTP/2.0", nodesAnswering(t, c, 1))
}

// startProxy gives the address of a proxy that asks for credentials, and leads allowedTunnel to another address.
func startProxy(t *testing.T, to string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go tunnel(near, to)
		}
	}()
	return listener.Addr().String()
}

func tunnel(near net.Conn, to string) {
	defer func() { _ = near.Close() }()
	r, err := http.ReadRequest(bufio.NewReader(near)) // the client sends no more until it has the answer
	if err != nil || r.Method != http.MethodConnect || r.Header.Get("Proxy-Authorization") == "" ||
		r.Host != allowedTunnel {
		_, _ = io.WriteString(near, "HTTP/1.1 403 Forbidden\r\n\r\n")
		return
	}
	far, err := net.Dial("tcp", to)
	if err != nil {
		return
	}
	defer func() { _ = far.Close() }()
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(near, far) }()
	_, _ = io.Copy(far, near)
}

// Go uses no proxy for loopback. 0.0.0.0 is not exempt, and leads nowhere else either.
const allowedTunnel, refusedTunnel = "0.0.0.0:1", "0.0.0.0:2"

func TestHTTPSProxyIsHeeded(t *testing.T) {
	// net/http reads the variable once in a process.
	if os.Getenv("PROXY_TEST") == "" {
		alone := exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$")
		alone.Env = append(os.Environ(), "PROXY_TEST=1", "NO_PROXY=", "no_proxy=")
		output, err := alone.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return
	}
	server := unstarted(t, func(w http.ResponseWriter, r *http.Request) { node(r.Proto)(w, r) })
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Setenv("HTTPS_PROXY", "http://user:password@"+startProxy(t, server.Listener.Addr().String()))
	through := func(endpoint string) *client.Client {
		return connect(t, client.Config{Endpoints: []string{endpoint}, TLS: trusting(server), RetryFor: -1})
	}

	require.Equal(t, "HTTP/2.0", nodesAnswering(t, through(allowedTunnel), 1))
	err := appendOne(t.Context(), through(refusedTunnel))
	require.ErrorIs(t, err, api.TryAgain)
	require.ErrorContains(t, err, "403 Forbidden")
	require.ErrorContains(t, err, "HTTPS_PROXY")
	require.NotContains(t, err.Error(), "password")
}
