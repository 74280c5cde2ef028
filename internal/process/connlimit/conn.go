package connlimit

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/google/uuid"
)

// conn is an accepted connection. Its listener's lock guards its state.
type conn struct {
	net.Conn
	listener *listener

	counted bool
	holds   int
	// holder is the owner of the first of its present holds.
	holder uuid.UUID
	// place is nil unless the connection is idle.
	place     *list.Element
	safeUntil time.Time
}

// find is nil if the connection is not from a Listener.
func find(c net.Conn) *conn {
	if secured, ok := c.(*tls.Conn); ok {
		c = secured.NetConn()
	}
	found, _ := c.(*conn)
	return found
}

func (c *conn) Close() error {
	defer c.uncount()
	return c.Conn.Close()
}

func (c *conn) uncount() {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	if c.counted {
		c.counted = false
		c.leaveIdle()
		c.listener.open--
		c.listener.signal()
	}
}

func (c *conn) becomeIdle() {
	c.safeUntil = time.Now().Add(grace)
	c.place = c.listener.idle.PushBack(c)
}

func (c *conn) leaveIdle() {
	if c.place != nil {
		c.listener.idle.Remove(c.place)
		c.place = nil
	}
}

func (c *conn) release() {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	c.holds--
	if c.holds == 0 {
		c.listener.countHeld(c.holder, -1)
	}
	if c.holds == 0 && c.counted {
		c.becomeIdle()
		c.listener.signal()
	}
}

// Exempt takes a connection out of the count for good. It is for one that has proved to be another service's.
func Exempt(accepted net.Conn) {
	if c := find(accepted); c != nil {
		c.uncount()
	}
}

type connKey struct{}

// Context lets Touch and Hold find a request's connection. It suits http.Server's ConnContext.
func Context(ctx context.Context, accepted net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, find(accepted))
}

// Touch makes a request's connection the last in line to be closed.
func Touch(ctx context.Context) {
	c, _ := ctx.Value(connKey{}).(*conn)
	if c == nil {
		return
	}
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	if c.place != nil {
		c.listener.idle.MoveToBack(c.place)
	}
}

// Hold keeps a request's connection from being closed, until release is called. An owner, such as an API key, cannot
// hold all of a port: past its share its connections still serve, but are closed like idle ones if the port is full.
func Hold(ctx context.Context, owner uuid.UUID) (release func()) {
	c, _ := ctx.Value(connKey{}).(*conn)
	if c == nil {
		return func() {}
	}
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	if c.holds == 0 {
		if !c.listener.mayHold(owner) {
			return func() {}
		}
		c.holder = owner
		c.listener.countHeld(owner, 1)
	}
	c.holds++
	c.leaveIdle()
	return c.release
}
