package client

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

const (
	// A connection is pinged once it has been silent for pingInterval, and is dead after silentIntervals of them.
	pingInterval    = 750 * time.Millisecond
	silentIntervals = 3
	// maxBacklogBytes of an upload are taken to be on their way, at most.
	maxBacklogBytes = 2 << 20
)

var errSilent = errors.New("the connection fell silent")

// watchedConn is an HTTP/2 connection that counts as alive for as long as any bytes arrive, however slowly.
type watchedConn struct {
	net.Conn
	// uploadTime is the silence that is excused by writing so many bytes.
	uploadTime func(bytes int) time.Duration

	mu sync.Mutex
	// arrivesBy is when all that has been written should have arrived.
	arrivesBy time.Time
}

// Read counts intervals, not time, so that a pause of this process is not held against the other end.
func (c *watchedConn) Read(p []byte) (int, error) {
	for silent := 0; silent < silentIntervals; {
		_ = c.SetReadDeadline(time.Now().Add(pingInterval)) // a closed socket fails the read too
		n, err := c.Conn.Read(p)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		if !c.uploading() {
			silent++
		}
	}
	return 0, errSilent
}

func (c *watchedConn) Write(p []byte) (int, error) {
	if takes := c.uploadTime(len(p)); takes > 0 {
		c.mu.Lock()
		backlog := max(time.Until(c.arrivesBy), 0) + takes
		c.arrivesBy = time.Now().Add(min(backlog, c.uploadTime(maxBacklogBytes)))
		c.mu.Unlock()
	}
	return c.Conn.Write(p)
}

// uploading leaves out a backlog as small as a ping's, or each ping would excuse the silence that follows it.
func (c *watchedConn) uploading() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.uploadTime(maxBacklogBytes) > 0 && time.Until(c.arrivesBy) > frameTime
}
