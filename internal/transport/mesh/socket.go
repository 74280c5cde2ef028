package mesh

import (
	"bufio"
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

const (
	// gatherBytes leave or arrive in one system call. TLS alone makes one for every 16 KiB.
	gatherBytes = 128<<10 + 4<<10
	// stallTimeout is how long the other end may take nothing.
	stallTimeout = 30 * time.Second
	// secondChance follows a silence, in case it was this process that stood still.
	secondChance = 200 * time.Millisecond
)

// socket lies under TLS. It changes nothing until a Conn takes it over.
type socket struct {
	net.Conn
	// silence, unless zero, is how long a read may wait.
	silence time.Duration
	arrived *bufio.Reader

	mu       sync.Mutex
	gathered *bufio.Writer
}

// gather holds writes back until flush, and has reads take all that has come. Nothing may be reading meanwhile.
func (s *socket) gather() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gathered = bufio.NewWriterSize(impatientWriter{s.Conn}, gatherBytes)
	s.arrived = bufio.NewReaderSize(impatientReader{s.Conn, s.silence}, gatherBytes)
}

func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gathered == nil {
		return s.Conn.Write(p)
	}
	return s.gathered.Write(p)
}

func (s *socket) flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.gathered.Flush()
}

func (s *socket) Read(p []byte) (int, error) {
	if s.arrived == nil {
		return impatientReader{s.Conn, s.silence}.Read(p)
	}
	return s.arrived.Read(p)
}

type impatientReader struct {
	net.Conn
	silence time.Duration
}

func (s impatientReader) Read(p []byte) (n int, err error) {
	if s.silence == 0 {
		return s.Conn.Read(p)
	}
	for _, wait := range [...]time.Duration{s.silence, secondChance} {
		_ = s.SetReadDeadline(time.Now().Add(wait)) // a closed socket fails the read too
		if n, err = s.Conn.Read(p); !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
	}
	return 0, errSilent
}

var errSilent = errors.New("it has fallen silent")

type impatientWriter struct{ net.Conn }

func (w impatientWriter) Write(p []byte) (int, error) {
	_ = w.SetWriteDeadline(time.Now().Add(stallTimeout)) // a closed socket fails the write too
	return w.Conn.Write(p)
}

type socketListener struct{ net.Listener }

func (l socketListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return &socket{Conn: conn}, err
}
