package httpapi

import (
	"io"
	"net/http"
	"time"
)

// A body, a page or a frame must move transferBytes in each transferTimeout. So a slow link can carry the largest,
// but a stalled client cannot keep the gateway's memory.
const (
	transferTimeout = time.Minute
	transferBytes   = 1 << 20
)

// transfer keeps the deadline of one direction of a request.
type transfer struct {
	setDeadline func(time.Time) error
	// left is how many bytes may move before the deadline is renewed. It is zero while there is none.
	left int
}

func (t *transfer) start() {
	t.left = transferBytes
	_ = t.setDeadline(time.Now().Add(transferTimeout)) // a connection that has closed fails the transfer too
}

func (t *transfer) stop() {
	t.left = 0
	_ = t.setDeadline(time.Time{})
}

func (t *transfer) moved(bytes int) {
	switch {
	case t.left > bytes:
		t.left -= bytes
	case t.left > 0:
		t.start()
	}
}

// upload is the body of a request.
type upload struct {
	io.Reader
	transfer
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	u.moved(n)
	return n, err
}

// download is a response.
type download struct {
	http.ResponseWriter
	transfer
}

func (d *download) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		piece := p[written:]
		if d.left > 0 {
			piece = piece[:min(len(piece), d.left)]
		}
		var n int
		n, err = d.ResponseWriter.Write(piece)
		written += n
		d.moved(n)
	}
	return written, err
}
