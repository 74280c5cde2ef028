package mesh

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/internal/rpc"
)

const (
	// callsPerConnection is half of the stream ids that a connection has. A busy one would use them up within a day.
	callsPerConnection = 1 << 29
	// drainTime is how long the last calls on a connection that has been replaced may take.
	drainTime = 10 * time.Minute
)

// Client makes calls to other members, each an HTTP/2 request. It is an rpc.Caller, and safe for concurrent use.
// It has one connection to each, so traffic that must not wait behind other traffic takes a Client of its own.
//
// It keeps those connections itself, where an http.Transport would hide them, in order to tell a call that cannot
// have arrived from one that may have. And a Transport would dial once for each call that finds no connection.
type Client struct {
	ctx      context.Context
	identity *Identity
	maxCalls int

	mu     sync.Mutex
	byAddr map[string]*connection
}

// connection has either conn or err once dialled is closed.
type connection struct {
	dialled chan struct{}
	conn    *http.ClientConn
	err     error

	// calls is guarded by the Client's mutex.
	calls int
	close context.CancelFunc
}

// NewClient dials as it needs to. Its connections end with ctx.
func NewClient(ctx context.Context, identity *Identity) *Client {
	return &Client{ctx: ctx, identity: identity, maxCalls: callsPerConnection, byAddr: map[string]*connection{}}
}

// Call makes one attempt, and fails only with an rpc.UnreachableError.
func (c *Client) Call(ctx context.Context, addr, path string, request []byte) ([]byte, error) {
	response, err := c.post(ctx, addr, path, request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := readBody(response.Body, response.ContentLength)
	if err != nil {
		return nil, &rpc.UnreachableError{Addr: addr, Sent: true, Err: err}
	}
	return body, nil
}

// Download is Call for a response that is too long to hold. The caller must close it.
func (c *Client) Download(ctx context.Context, addr, path string, request []byte) (io.ReadCloser, error) {
	response, err := c.post(ctx, addr, path, request)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func (c *Client) post(ctx context.Context, addr, path string, body []byte) (*http.Response, error) {
	conn, err := c.await(ctx, addr)
	if err != nil {
		return nil, &rpc.UnreachableError{Addr: addr, Err: err}
	}
	request := http.Request{
		Method:        http.MethodPost,
		URL:           &url.URL{Scheme: "https", Host: ServerName, Path: path},
		Header:        noHeaders,
		Body:          io.NopCloser(bytes.NewReader(body)),
		ContentLength: int64(len(body)),
	}
	response, err := conn.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, &rpc.UnreachableError{Addr: addr, Sent: true, Err: err}
	}
	// A member gives any other status only before it acts.
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 512))
		refusal := fmt.Errorf("%s: %s", response.Status, bytes.TrimSpace(reason))
		return nil, &rpc.UnreachableError{Addr: addr, Err: refusal}
	}
	return response, nil
}

// await gives a connection that is still open. After an error nothing has been sent.
func (c *Client) await(ctx context.Context, addr string) (*http.ClientConn, error) {
	to := c.connectionTo(addr)
	select {
	case <-to.dialled:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if to.err != nil {
		return nil, to.err
	}
	return to.conn, to.conn.Err()
}

func (c *Client) connectionTo(addr string) *connection {
	c.mu.Lock()
	defer c.mu.Unlock()
	to := c.byAddr[addr]
	if to == nil {
		ctx, cancel := context.WithCancel(c.ctx)
		to = &connection{dialled: make(chan struct{}), close: cancel}
		c.byAddr[addr] = to
		go c.hold(ctx, addr, to)
	}
	to.calls++
	if to.calls == c.maxCalls {
		delete(c.byAddr, addr)
		time.AfterFunc(drainTime, to.close)
	}
	return to
}

// hold dials, and offers the connection until it breaks or ctx ends.
func (c *Client) hold(ctx context.Context, addr string, to *connection) {
	defer to.close()
	to.conn, to.err = c.identity.connect(ctx, addr, to.close)
	if to.err != nil {
		c.forget(addr, to)
		close(to.dialled)
		return
	}
	close(to.dialled)
	<-ctx.Done()
	c.forget(addr, to)
	_ = to.conn.Close()
}

func (c *Client) forget(addr string, to *connection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byAddr[addr] == to {
		delete(c.byAddr, addr)
	}
}

// connect opens one HTTP/2 connection, and calls closed when that has ended.
func (id *Identity) connect(ctx context.Context, addr string, closed func()) (*http.ClientConn, error) {
	transport := &http.Transport{
		DialContext: func(ctx context.Context, _, addr string) (net.Conn, error) {
			c, err := id.dial(ctx, addr)
			if err != nil {
				return nil, err
			}
			c.onClose = closed
			return c, nil
		},
		DisableCompression: true,
		Protocols:          onlyHTTP2(),
		HTTP2:              tuned(downloadWindowBytes, downloadConnectionBytes),
	}
	return transport.NewClientConn(ctx, "http", addr)
}

// noHeaders is shared by all requests. An empty User-Agent keeps net/http from sending its own.
var noHeaders = http.Header{"User-Agent": nil}
