package mesh

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/transport/duplex"
)

const (
	upgradeHeaders = "Connection: Upgrade\r\nUpgrade: whitewater-frames\r\n\r\n"

	// The accepting end sends a heartbeat after heartbeatAfter with nothing else to
	// send, and the dialling end gives up after maxSilence. Heartbeats need no answer,
	// so they go on while the accepting end is too busy to read.
	kindHeartbeat  wire.Kind = 0
	heartbeatAfter           = time.Second
	maxSilence               = 2 * time.Second

	// recordBytes is the most that TLS puts in one record.
	recordBytes = 16 << 10
)

// Conn is a duplex stream of frames with a connection to itself. It begins as an
// HTTP/1.1 upgrade, so it is routed and refused like any request. An HTTP/2 stream
// passes each frame through three more goroutines and two more buffers.
//
// Any goroutine may Send and Close. One reads.
type Conn struct {
	secured *tls.Conn
	socket  *socket
	release func() bool

	senders atomic.Int32
	sending sync.Mutex
	records *bufio.Writer
	// heartbeat is nil at the dialling end.
	heartbeat *time.Timer
}

func newConn(ctx context.Context, secured *tls.Conn) *Conn {
	c := &Conn{secured: secured, socket: secured.NetConn().(*socket), records: bufio.NewWriterSize(secured, recordBytes)}
	c.release = context.AfterFunc(ctx, func() { _ = c.socket.Close() })
	return c
}

// Dial opens a Conn to a member's handler for the path. It lasts no longer than ctx.
func (id *Identity) Dial(ctx context.Context, addr, path string) (*Conn, error) {
	raw, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	c := newConn(ctx, tls.Client(&socket{Conn: raw, silence: dialTimeout}, id.TLS(http1)))
	if err := c.upgrade(path); err != nil {
		c.Close()
		return nil, err
	}
	c.socket.silence = maxSilence
	c.socket.gather()
	return c, nil
}

func (c *Conn) upgrade(path string) error {
	if _, err := io.WriteString(c.secured, "POST "+path+" HTTP/1.1\r\nHost: "+ServerName+"\r\n"+upgradeHeaders); err != nil {
		return err
	}
	// The answer has a TLS record of its own, and a read never goes past the end of one.
	response, err := http.ReadResponse(bufio.NewReader(c.secured), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusSwitchingProtocols {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 512))
		return fmt.Errorf("%s: %s", response.Status, bytes.TrimSpace(reason))
	}
	return nil
}

// Accept answers a Dial, and runs use on the Conn until that returns.
func Accept(w http.ResponseWriter, r *http.Request, use func(*Conn)) {
	hijacked, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, "this route is a stream, and needs an HTTP/1.1 upgrade", http.StatusUpgradeRequired)
		return
	}
	c := newConn(r.Context(), hijacked.(*tls.Conn))
	defer c.Close()
	if _, err := io.WriteString(c.secured, "HTTP/1.1 101 Switching Protocols\r\n"+upgradeHeaders); err != nil {
		return
	}
	c.socket.gather()
	c.sending.Lock()
	c.heartbeat = time.AfterFunc(heartbeatAfter, func() { _ = c.Send(wire.NewFrame(kindHeartbeat)) })
	c.sending.Unlock()
	use(c)
}

// Send returns once it has no more use for the frame's bytes. Frames that are sent
// at the same time leave together. A failure closes the Conn.
func (c *Conn) Send(f wire.Frame) error {
	c.senders.Add(1)
	c.sending.Lock()
	defer c.sending.Unlock()
	_, err := f.WriteTo(c.records)
	if c.senders.Add(-1) == 0 && err == nil {
		err = c.flush()
	}
	if err != nil {
		c.Close()
	}
	return err
}

func (c *Conn) flush() error {
	if err := c.records.Flush(); err != nil {
		return err
	}
	err := c.socket.flush()
	if err == nil && c.heartbeat != nil {
		c.heartbeat.Reset(heartbeatAfter)
	}
	return err
}

// Pump sends an Outbox's frames, for those who cannot wait for a socket. When either
// ends, it closes both.
func (c *Conn) Pump(out *duplex.Outbox) {
	for frames, open := out.Take(); open && c.Send(frames) == nil; {
		frames, open = out.Take()
	}
	c.Close()
	_ = out.Close()
}

// Duplex runs use with the Conn's two halves, of which the sending one queues up to
// queueBytes. Then it closes the Conn.
func (c *Conn) Duplex(queueBytes int, use func(in io.Reader, out *duplex.Outbox)) {
	out := duplex.NewOutbox(queueBytes)
	go c.Pump(out)
	use(c, out)
	_ = out.Close()
	c.Close()
}

// Read gives the stream's bytes, heartbeats among them. Frames leaves those out.
func (c *Conn) Read(p []byte) (int, error) { return c.secured.Read(p) }

// Close cuts the connection without a word, since the other end may not be listening.
func (c *Conn) Close() {
	c.release()
	_ = c.socket.Close()
}

// Frames reads a Conn, or something that wraps it.
type Frames struct{ *wire.Reader }

// NewFrames reads frames whose bodies are at most maxBytes long.
func NewFrames(conn io.Reader, maxBytes int) Frames { return Frames{wire.NewReader(conn, maxBytes)} }

// Next passes over heartbeats.
func (f Frames) Next() (wire.Kind, []byte, error) {
	for {
		if kind, body, err := f.Reader.Next(); kind != kindHeartbeat || err != nil {
			return kind, body, err
		}
	}
}
