package h2stream

import (
	"bytes"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// Write adds to this end's body. It may hold bytes back until Flush, but never keeps p.
func (s *Stream) Write(p []byte) (int, error) { return s.body.Write(p) }

// Flush sends all that has been written.
func (s *Stream) Flush() error {
	if err := s.body.Flush(); err != nil {
		return err
	}
	return s.flushFrames()
}

func (s *Stream) flushFrames() error { return s.send(func() error { return nil }) }

// send runs write, which may use the framer, and sends its frames with all those before.
func (s *Stream) send(write func() error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	for _, step := range [...]func() error{write, s.frames.Flush, s.conn.Flush} {
		if err := step(); err != nil {
			return s.fail(err)
		}
	}
	return nil
}

// sendHeaders begins this end's request or response. The fields are names and values in turn.
func (s *Stream) sendHeaders(fields ...string) error {
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	for i := 0; i < len(fields); i += 2 {
		_ = encoder.WriteField(hpack.HeaderField{Name: fields[i], Value: fields[i+1]}) // a Buffer takes all
	}
	headers := http2.HeadersFrameParam{StreamID: streamID, BlockFragment: block.Bytes(), EndHeaders: true}
	return s.send(func() error { return s.framer.WriteHeaders(headers) })
}

// sendReplies sends what the reader owes, and this end's pings.
func (s *Stream) sendReplies() {
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	ping := func() error { return s.framer.WritePing(false, [8]byte{}) }
	// A failure to send closes the Stream.
	for {
		select {
		case <-s.closed:
			return
		case <-ticker.C:
			_ = s.send(ping)
		case reply := <-s.replies:
			_ = s.send(reply)
		}
	}
}

// dataWriter turns bytes into DATA frames, as fast as the other end's window lets it.
type dataWriter struct{ *Stream }

func (w dataWriter) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		room := w.window.take(len(p) - written)
		if room == 0 {
			err = w.awaitWindow()
			continue
		}
		err = w.writeData(p[written : written+room])
		written += room
	}
	return written, err
}

func (w dataWriter) awaitWindow() error {
	// The other end makes room only for what it has received.
	if err := w.flushFrames(); err != nil {
		return err
	}
	select {
	case <-w.window.grown:
		return nil
	case <-w.closed:
		return w.cause
	}
}

// writeData does what Framer.WriteData does, without its copy of the data.
func (w dataWriter) writeData(data []byte) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	const noFlags = 0
	lengthAndType := uint32(len(data))<<8 | uint32(http2.FrameData)
	header := wire.Encoder(w.frames.AvailableBuffer()).U32(lengthAndType).U8(noFlags).U32(streamID)
	_, _ = w.frames.Write(header) // a failure sticks, so the next write reports it
	if _, err := w.frames.Write(data); err != nil {
		return w.fail(err)
	}
	return nil
}
