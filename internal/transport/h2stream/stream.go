// Package h2stream speaks HTTP/2 on a connection that carries one long duplex request, and nothing else.
//
// It exists for speed. To share a connection among requests, net/http passes each frame through up to three
// goroutines and two buffers, which costs appends and Raft a fifth of their rate. With one request there is nothing
// to share: the reader parses frames as it reads, and the writer frames what it writes. The bytes are plain RFC 9113,
// and the tests run each end against net/http.
package h2stream

import (
	"bufio"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

const (
	// streamID is that of a client's first request.
	streamID = 1

	// What RFC 9113 has each end assume until the other's settings arrive.
	defaultWindowBytes = 65535
	defaultFrameBytes  = 16 << 10
	headerTableBytes   = 4096

	maxFrameBytes  = 1 << 20
	maxHeaderBytes = 16 << 10
	// windowBytes is so large that it never holds a sender back. Nothing is read ahead of the reader, so it commits
	// no memory, and TCP slows a sender that is too fast.
	windowBytes = 1 << 30
	// refillBytes are read between two WINDOW_UPDATE frames.
	refillBytes = 16 << 20

	// bufferBytes is the most that TLS puts in one record.
	bufferBytes = 16 << 10

	// Each end pings every pingInterval, so it is heard even while it is too busy to read. A reader that waits through
	// silentIntervals of them gives up.
	pingInterval    = 500 * time.Millisecond
	silentIntervals = 5
	// maxReplies may wait for the writer. They pile up only while the other end pings but takes nothing, so this
	// gives it half a minute.
	maxReplies = 64
)

// Conn is a connection that may hold writes back until Flush.
type Conn interface {
	io.ReadWriteCloser
	Flush() error
}

// Stream is both bodies of the request. One goroutine may Read, another Write and Flush, and any Close. Only reading
// finds the other end's window updates, so the reader must never wait for the writer.
type Stream struct {
	conn   Conn
	framer *http2.Framer

	closing sync.Once
	closed  chan struct{}
	// cause is set before closed is closed.
	cause error

	// These belong to the reader. unread is what is left of a DATA frame: on the connection, or else in unpadded.
	unread      int
	unpadded    []byte
	sinceRefill int
	ended       bool
	draining    sync.Once
	// waited counts the pingIntervals for which the reader has waited, from 1. It is 0 while nobody reads.
	waited atomic.Int32
	// replies are frames that the reader owes. It never writes them itself: if both ends' readers waited for their
	// writers, and both writers for the other's reader, nothing would move again.
	replies chan func() error

	// body joins small writes into one DATA frame.
	body *bufio.Writer
	// window is how much the other end has said that it will take.
	window sendWindow
	// writing guards frames, and the writing half of framer.
	writing sync.Mutex
	frames  *bufio.Writer
}

func newStream(conn Conn) *Stream {
	s := &Stream{
		conn:    conn,
		closed:  make(chan struct{}),
		replies: make(chan func() error, maxReplies),
		frames:  bufio.NewWriterSize(conn, bufferBytes),
		window:  newSendWindow(),
	}
	s.body = bufio.NewWriterSize(dataWriter{s}, bufferBytes)
	s.framer = http2.NewFramer(s.frames, watchedReader{s})
	s.framer.SetMaxReadFrameSize(maxFrameBytes)
	s.framer.MaxHeaderListSize = maxHeaderBytes
	s.framer.ReadMetaHeaders = hpack.NewDecoder(headerTableBytes, nil)
	return s
}

// start sends this end's settings, and keeps the connection alive from then on.
func (s *Stream) start(settings ...http2.Setting) error {
	settings = append(settings,
		http2.Setting{ID: http2.SettingInitialWindowSize, Val: windowBytes},
		http2.Setting{ID: http2.SettingMaxFrameSize, Val: maxFrameBytes})
	err := s.send(func() error {
		if err := s.framer.WriteSettings(settings...); err != nil {
			return err
		}
		return s.framer.WriteWindowUpdate(0, windowBytes-defaultWindowBytes)
	})
	if err != nil {
		return err
	}
	go s.sendReplies()
	go s.watch()
	return nil
}

// Close cuts the connection without a word, since the other end may not be listening.
func (s *Stream) Close() error {
	_ = s.fail(io.ErrClosedPipe)
	return nil
}

// fail closes the Stream, and returns the first cause that it was given.
func (s *Stream) fail(cause error) error {
	s.closing.Do(func() {
		s.cause = cause
		close(s.closed)
		_ = s.conn.Close()
	})
	return s.cause
}
