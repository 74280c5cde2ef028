package httpapi

import (
	"io"
	"strconv"
	"time"
)

// maxSkippedBytes of a body are cheaper to read and drop than a new connection is to accept.
const maxSkippedBytes = 1 << 20

// withinQuota has a route that writes refuse a Domain that is past its rate without decoding the request.
func withinQuota(handle handler) handler {
	return func(c *call) error {
		if err := c.core.AdmitWrite(); err != nil {
			c.skipBody()
			return err
		}
		return handle(c)
	}
}

// skipBody keeps an HTTP/1.1 connection usable after a refusal. A client that has asked whether to send is not told to.
func (c *call) skipBody() {
	small := c.ContentLength > 0 && c.ContentLength <= maxSkippedBytes
	if c.ProtoMajor != 1 || !small || c.Header.Get("Expect") != "" {
		return
	}
	_ = c.response.SetReadDeadline(time.Now().Add(discardTimeout))
	if _, err := io.Copy(io.Discard, c.Body); err == nil {
		c.bodyRead = true
		_ = c.response.SetReadDeadline(time.Time{})
	}
}

// setRetryAfter gives a wait in HTTP's own terms, which are whole seconds.
func (c *call) setRetryAfter(wait time.Duration) {
	if wait > 0 {
		c.w.Header().Set("Retry-After", strconv.Itoa(int((wait+time.Second-1)/time.Second)))
	}
}
