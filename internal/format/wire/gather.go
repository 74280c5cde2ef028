package wire

import "sync"

// gatherBytes is what a Gatherer sends at a time. Each write to an HTTP/2 stream
// is a hand-over between goroutines and a system call, which costs as much as
// copying half of that.
const gatherBytes = 256 << 10

var gatherBuffers = sync.Pool{New: func() any { return new([gatherBytes]byte) }}

// Gatherer joins small frames into large writes. It belongs to one goroutine.
type Gatherer struct {
	// To must not keep a frame's bytes.
	To     func(Frame) error
	buffer *[gatherBytes]byte
	used   int
}

// Send may hold the frame back until Flush, but never keeps its bytes.
func (g *Gatherer) Send(f Frame) error {
	size := f.Size()
	large := size >= gatherBytes/2
	if large || g.used+size > gatherBytes {
		if err := g.Flush(); err != nil {
			return err
		}
		if large {
			return g.To(f)
		}
	}
	if g.buffer == nil {
		g.buffer = gatherBuffers.Get().(*[gatherBytes]byte)
	}
	for _, part := range f {
		g.used += copy(g.buffer[g.used:], part)
	}
	return nil
}

// Flush sends what has been held back.
func (g *Gatherer) Flush() error {
	if g.buffer == nil {
		return nil
	}
	err := g.To(Frame{g.buffer[:g.used]})
	if err == nil { // a failed write may still be reading it
		gatherBuffers.Put(g.buffer)
	}
	g.buffer, g.used = nil, 0
	return err
}
