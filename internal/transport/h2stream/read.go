package h2stream

import (
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/net/http2"
)

var (
	errSilent  = errors.New("it has fallen silent")
	errStalled = errors.New("it has stopped reading")
)

// Read gives the other end's body. It reads straight into p, and deals with other frames on the way.
func (s *Stream) Read(p []byte) (n int, err error) {
	for s.unread == 0 {
		if s.ended {
			s.draining.Do(func() { go s.drain() })
			return 0, io.EOF
		}
		if _, err := s.nextFrame(); err != nil {
			return 0, s.fail(err)
		}
	}
	p = p[:min(len(p), s.unread)]
	if len(s.unpadded) > 0 {
		n = copy(p, s.unpadded)
		s.unpadded = s.unpadded[n:]
	} else {
		n, err = watchedReader{s}.Read(p)
	}
	s.unread -= n
	if err != nil {
		return n, s.fail(err)
	}
	return n, nil
}

// drain takes the reader's place once the body has ended, since the writer may yet need a window.
func (s *Stream) drain() {
	for {
		header, err := s.framer.ReadFrameHeader()
		if err == nil {
			_, err = s.handle(header)
		}
		if err != nil {
			_ = s.fail(err)
			return
		}
	}
}

// readHeaders waits for the other end's request or response to begin.
func (s *Stream) readHeaders() (*http2.MetaHeadersFrame, error) {
	for s.unread == 0 {
		headers, err := s.nextFrame()
		if err != nil {
			return nil, s.fail(err)
		}
		if headers != nil {
			return headers, nil
		}
	}
	return nil, s.fail(errors.New("it sent a body before any headers"))
}

// nextFrame acts on one frame, and returns it if it holds headers. It leaves a DATA frame's bytes unread.
func (s *Stream) nextFrame() (*http2.MetaHeadersFrame, error) {
	header, err := s.framer.ReadFrameHeader()
	if err != nil {
		return nil, err
	}
	if header.StreamID > streamID {
		return nil, errors.New("it began a second request on a connection for one")
	}
	if header.Type == http2.FrameData && header.StreamID == streamID {
		return nil, s.beginData(header)
	}
	headers, err := s.handle(header)
	if headers != nil {
		s.ended = headers.StreamEnded()
	}
	return headers, err
}

// handle reads the rest of a frame that is no part of the body, and acts on it.
func (s *Stream) handle(header http2.FrameHeader) (*http2.MetaHeadersFrame, error) {
	frame, err := s.framer.ReadFrameForHeader(header)
	if err != nil {
		return nil, err
	}
	switch f := frame.(type) {
	case *http2.MetaHeadersFrame:
		return f, nil
	case *http2.SettingsFrame:
		if !f.IsAck() {
			if err := f.ForeachSetting(http2.Setting.Valid); err != nil {
				return nil, err
			}
			s.window.applySettings(f)
			return nil, s.reply(s.framer.WriteSettingsAck)
		}
	case *http2.PingFrame:
		if !f.IsAck() {
			data := f.Data
			return nil, s.reply(func() error { return s.framer.WritePing(true, data) })
		}
	case *http2.WindowUpdateFrame:
		s.window.grow(f)
	case *http2.RSTStreamFrame:
		return nil, fmt.Errorf("it reset the stream: %v", f.ErrCode)
	case *http2.GoAwayFrame:
		if f.ErrCode != http2.ErrCodeNo || f.LastStreamID < streamID {
			return nil, fmt.Errorf("it is closing the connection: %v", f.ErrCode)
		}
	}
	return nil, nil
}

func (s *Stream) beginData(header http2.FrameHeader) error {
	s.unread = int(header.Length)
	s.ended = header.Flags.Has(http2.FlagDataEndStream)
	if header.Flags.Has(http2.FlagDataPadded) {
		frame, err := s.framer.ReadFrameForHeader(header)
		if err != nil {
			return err
		}
		s.unpadded = frame.(*http2.DataFrame).Data()
		s.unread = len(s.unpadded)
	}

	s.sinceRefill += int(header.Length)
	if s.sinceRefill < refillBytes {
		return nil
	}
	refill := uint32(s.sinceRefill)
	s.sinceRefill = 0
	return s.reply(func() error {
		return errors.Join(s.framer.WriteWindowUpdate(0, refill), s.framer.WriteWindowUpdate(streamID, refill))
	})
}

// reply waits briefly for room, since a reader that comes back from a pause finds many pings at once.
func (s *Stream) reply(write func() error) error {
	select {
	case s.replies <- write:
		return nil
	case <-s.closed:
		return s.cause
	case <-time.After(silentIntervals * pingInterval):
		return errStalled
	}
}

// watchedReader reads the connection, and lets watch see how long that takes.
type watchedReader struct{ *Stream }

func (r watchedReader) Read(p []byte) (int, error) {
	r.waited.Store(1)
	defer r.waited.Store(0)
	n, err := r.conn.Read(p)
	if errors.Is(err, io.EOF) {
		// Only a frame can end a body. But bytes that came with the connection's end are good.
		if n > 0 {
			return n, nil
		}
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}

// watch closes a Stream whose reader hears nothing. It counts its own ticks instead of reading a clock, so a process
// that was itself frozen does not blame the other end for the time that it lost.
func (s *Stream) watch() {
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.closed:
			return
		case <-ticker.C:
		}
		waited := s.waited.Load()
		if waited > 0 && s.waited.CompareAndSwap(waited, waited+1) && waited >= silentIntervals {
			_ = s.fail(errSilent)
		}
	}
}
