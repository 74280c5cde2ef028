package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

// dialTimeout bounds making a connection, and again its TLS handshake.
const dialTimeout = 2 * time.Second

// errNoHTTP2 is the failure to set up a connection whose other end is there, but does not speak HTTP/2.
var errNoHTTP2 = errors.New("the other end does not speak HTTP/2")

// errHungUp is an errNoHTTP2 that may be mistaken: a balancer whose backend is restarting hangs up too.
var errHungUp = fmt.Errorf("%w, or has dropped the connection", errNoHTTP2)

type dialFunc func(ctx context.Context, network, addr string) (net.Conn, error)

func newHTTP1(dial dialFunc, secure bool, trust *tls.Config) *http.Transport {
	t := &http.Transport{
		DialContext:         dial,
		TLSClientConfig:     cmp.Or(trust.Clone(), &tls.Config{}),
		TLSHandshakeTimeout: dialTimeout,
		IdleConnTimeout:     time.Minute,
		MaxIdleConnsPerHost: 64,
		DisableCompression:  true,
		Protocols:           new(http.Protocols),
	}
	t.TLSClientConfig.NextProtos = nil
	t.Protocols.SetHTTP1(true)
	// A plain endpoint is always reached directly: a proxy would see its key.
	if secure {
		t.Proxy = http.ProxyFromEnvironment
		t.OnProxyConnectResponse = checkTunnel
	}
	return t
}

// newHTTP2 makes connections that are watched for silence.
func newHTTP2(dial dialFunc, secure bool, trust *tls.Config, uploadTime func(bytes int) time.Duration) *http.Transport {
	t := newHTTP1(dial, secure, trust)
	t.DialContext = func(ctx context.Context, network, addr string) (net.Conn, error) {
		raw, err := dial(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		watched := &watchedConn{Conn: raw, uploadTime: uploadTime}
		if secure {
			return watched, nil
		}
		return &greetedConn{Conn: watched}, nil
	}
	// Under TLS both protocols are offered, since a server may otherwise break off without a reason.
	t.Protocols.SetHTTP1(secure)
	t.Protocols.SetHTTP2(secure)
	t.Protocols.SetUnencryptedHTTP2(!secure)
	requireHTTP2(t.TLSClientConfig)
	t.HTTP2 = &http.HTTP2Config{
		// A gateway hears from the client after each frame, and gives up on one that is silent for 15 s.
		MaxReadFrameSize: 256 << 10,
		// Pings are how a frozen gateway is told from a long poll. Their answers may wait behind a download, so it
		// is watchedConn that decides when a connection is dead.
		SendPingTimeout:  pingInterval,
		PingTimeout:      time.Hour,
		WriteByteTimeout: time.Minute,
	}
	return t
}

func requireHTTP2(config *tls.Config) {
	verify := config.VerifyConnection
	config.VerifyConnection = func(state tls.ConnectionState) error {
		switch {
		case state.NegotiatedProtocol != "h2":
			return errNoHTTP2
		case verify != nil:
			return verify(state)
		}
		return nil
	}
}

// checkTunnel reports a proxy's refusal as net/http does a proxy that cannot be reached.
func checkTunnel(_ context.Context, proxy *url.URL, _ *http.Request, answer *http.Response) error {
	if answer.StatusCode == http.StatusOK {
		return nil
	}
	return &net.OpError{Op: proxyConnect, Err: fmt.Errorf("%s answered %.100q", proxy.Host, answer.Status)}
}

// proxyConnect is the Op of a failure to get through HTTPS_PROXY.
const proxyConnect = "proxyconnect"

// greetedConn finds out whether the other end of a plain connection speaks HTTP/2, before any request is sent on it.
type greetedConn struct {
	net.Conn
	greeted bool
	// greeting has been read once already, and is read again first.
	greeting []byte
}

// Write waits for the answer to the first write, which is HTTP/2's preface. Nothing reads until that write returns.
func (c *greetedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err != nil || c.greeted {
		return n, err
	}
	c.greeted = true
	// A frame begins with three bytes of length and one of type, and a server's first is of the type SETTINGS.
	const typeAt, settings = 3, 0x4
	greeting := make([]byte, typeAt+1)
	_, err = io.ReadFull(c.Conn, greeting)
	switch {
	case errors.Is(err, errSilent):
		return n, err
	case err != nil:
		return n, errHungUp
	case greeting[typeAt] != settings:
		return n, errNoHTTP2
	}
	c.greeting = greeting
	return n, nil
}

func (c *greetedConn) Read(p []byte) (int, error) {
	if len(c.greeting) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.greeting)
	c.greeting = c.greeting[n:]
	return n, nil
}
