package client

import (
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// slowestBytesPerSecond is the slowest link that the client's time-outs allow for.
	slowestBytesPerSecond = 32 << 10

	// A frame of an upload should cross the link in frameTime.
	frameTime     = 500 * time.Millisecond
	minFrameBytes = slowestBytesPerSecond / 2
	maxFrameBytes = 512 << 10
)

// slowestTime is how long so many bytes take on the slowest link.
func slowestTime(bytes int) time.Duration {
	return time.Duration(bytes) * (time.Second / slowestBytesPerSecond)
}

// pace sizes the HTTP/2 frames of a Client's uploads. A ping waits behind an upload, so the only sign of life meanwhile
// is the gateway's answer to each whole frame. Frames therefore start small, and grow as the link proves fast.
type pace struct{ proven atomic.Int64 }

func (p *pace) frameBytes() int { return max(int(p.proven.Load()), minFrameBytes) }

// timeFor is how long so many bytes may take, by what the link has proved.
func (p *pace) timeFor(bytes int) time.Duration {
	return frameTime * time.Duration(bytes) / time.Duration(p.frameBytes())
}

// observe notes that an upload was answered. A small one proves little, as it may have fitted a burst.
func (p *pace) observe(bytes int, took time.Duration) {
	inTime := time.Duration(bytes) * frameTime / max(took, 1)
	if proven := min(int64(inTime), 2*int64(bytes), maxFrameBytes); proven > p.proven.Load() {
		p.proven.Store(proven)
	}
}

// forget is for when the link may have slowed.
func (p *pace) forget() { p.proven.Store(0) }

// apply returns a request whose body goes at this pace, also when net/http sends it again.
func (p *pace) apply(request *http.Request) *http.Request {
	paced := *request
	paced.Body = pacedBody{request.Body, p}
	if request.GetBody != nil {
		paced.GetBody = func() (io.ReadCloser, error) {
			body, err := request.GetBody()
			return pacedBody{body, p}, err
		}
	}
	return &paced
}

// pacedBody gives a frame's worth at a time, and net/http makes a frame of each read.
type pacedBody struct {
	io.ReadCloser
	pace *pace
}

func (b pacedBody) Read(p []byte) (int, error) {
	return b.ReadCloser.Read(p[:min(len(p), b.pace.frameBytes())])
}
