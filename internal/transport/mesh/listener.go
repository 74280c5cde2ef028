package mesh

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/whitewater-go/whitewater/internal/process/connlimit"
	"github.com/whitewater-go/whitewater/internal/transport/h2stream"
)

// prefaceTimeout is how long a caller has for the TLS handshake and HTTP/2's first frame.
const prefaceTimeout = 5 * time.Second

// listener sorts members' connections. It serves those of a Stream itself, and gives the others to net/http.
type listener struct {
	net.Listener
	ctx      context.Context
	identity *Identity
	handler  http.Handler
	log      *slog.Logger
	sorted   chan accepted
}

type accepted struct {
	conn net.Conn
	err  error
}

func (id *Identity) listen(ctx context.Context, on net.Listener, handler http.Handler, log *slog.Logger) *listener {
	l := &listener{Listener: on, ctx: ctx, identity: id, handler: handler, log: log, sorted: make(chan accepted)}
	go func() {
		for ctx.Err() == nil {
			raw, err := on.Accept()
			if err != nil {
				// Its server pauses after an error that may pass, and stops after any other.
				l.pass(accepted{err: err})
				continue
			}
			go l.sort(raw)
		}
	}()
	return l
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case next := <-l.sorted:
		return next.conn, next.err
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) pass(next accepted) (taken bool) {
	select {
	case l.sorted <- next:
		return true
	case <-l.ctx.Done():
		return false
	}
}

func (l *listener) sort(raw net.Conn) {
	c, _ := l.identity.secure(raw, tls.Server)
	// A closed socket fails the read too. The first read makes the handshake.
	_ = raw.SetDeadline(time.Now().Add(prefaceTimeout))
	isStream, sniffed, err := h2stream.Sniff(c)
	_ = raw.SetDeadline(time.Time{})
	c.sniffed = sniffed
	if err == nil {
		connlimit.Exempt(raw)
	}
	switch {
	case err != nil:
		l.log.Debug("refused a connection", "from", raw.RemoteAddr(), "error", err)
		_ = c.Close()
	case isStream:
		_ = h2stream.Serve(l.ctx, streamConn{c}, l.handler) // the caller reports why a stream has ended
	case !l.pass(accepted{conn: c}):
		_ = c.Close()
	}
}
