package mesh

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"
)

const (
	// protocol is HTTP/2's name in the TLS handshake, and the only one that either end accepts.
	protocol    = "h2"
	dialTimeout = time.Second
	// socketBufferBytes leave or arrive in one system call: eight TLS records, with their overhead.
	socketBufferBytes = 128<<10 + 4<<10
)

var errNotHTTP2 = errors.New("the other end does not speak HTTP/2; if it runs an earlier release, upgrade it")

// conn is a TLS connection that makes few system calls. By itself crypto/tls makes one for each record of 16 KiB.
//
// It hides that it is TLS, because net/http takes only a bare *tls.Conn for that. So net/http is set to
// "unencrypted" HTTP/2, while on the wire it is h2 under mutual TLS, which any HTTP/2 client can speak.
type conn struct {
	net.Conn
	socket *socket
	// sniffed has been read once already, and is read again first.
	sniffed []byte
	// onClose, if set, is told of each Close.
	onClose func()
}

func (id *Identity) secure(raw net.Conn, role func(net.Conn, *tls.Config) *tls.Conn) (*conn, *tls.Conn) {
	config := id.TLS(protocol)
	// A Go server lets a client that offers only HTTP/1.1 through, with no protocol agreed.
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if state.NegotiatedProtocol != protocol {
			return errNotHTTP2
		}
		return nil
	}
	s := &socket{
		Conn: raw,
		in:   bufio.NewReaderSize(raw, socketBufferBytes),
		out:  bufio.NewWriterSize(raw, socketBufferBytes),
	}
	secured := role(s, config)
	return &conn{Conn: secured, socket: s}, secured
}

func (id *Identity) dial(ctx context.Context, addr string) (*conn, error) {
	raw, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	c, secured := id.secure(raw, tls.Client)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

func (c *conn) Read(p []byte) (int, error) {
	if len(c.sniffed) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.sniffed)
	c.sniffed = c.sniffed[n:]
	return n, nil
}

// Write sends all the records of p together. The handshake must be over.
func (c *conn) Write(p []byte) (int, error) {
	c.socket.cork()
	n, err := c.Conn.Write(p)
	return n, errors.Join(err, c.socket.uncork())
}

// Close cuts the connection without TLS's farewell, which would wait for an end that is not listening.
func (c *conn) Close() error {
	if c.onClose != nil {
		c.onClose()
	}
	return c.socket.Close()
}

// streamConn is a conn whose writes wait for Flush.
type streamConn struct{ *conn }

func (c streamConn) Write(p []byte) (int, error) {
	c.socket.cork()
	return c.Conn.Write(p)
}

func (c streamConn) Flush() error { return c.socket.uncork() }

// socket lies under TLS, and buffers both ways.
type socket struct {
	net.Conn
	in *bufio.Reader

	// mu is needed because TLS also writes while it reads, as to answer a key update.
	mu     sync.Mutex
	out    *bufio.Writer
	corked bool
}

func (s *socket) Read(p []byte) (int, error) { return s.in.Read(p) }

func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.corked {
		return s.out.Write(p)
	}
	return s.Conn.Write(p)
}

// cork holds writes back until uncork.
func (s *socket) cork() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.corked = true
}

func (s *socket) uncork() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.corked = false
	return s.out.Flush()
}
