package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Kind says what a frame holds. Each stream defines its own.
type Kind uint8

const frameHeaderBytes = 5

// Frame is one message of a stream: u32 length | u8 kind | body. It is kept in
// pieces so that a large payload is never copied just to put a header before it.
type Frame [][]byte

// NewFrame frames the concatenation of parts, which must not change afterwards.
func NewFrame(kind Kind, parts ...[]byte) Frame {
	header := make(Encoder, 0, frameHeaderBytes).U32(uint32(Frame(parts).Size())).U8(uint8(kind))
	return append(append(make(Frame, 0, 1+len(parts)), header), parts...)
}

// Size is the frame's length on the wire.
func (f Frame) Size() (size int) {
	for _, part := range f {
		size += len(part)
	}
	return size
}

// Body copies out what NewFrame was given.
func (f Frame) Body() []byte { return slices.Concat(f[1:]...) }

// WriteTo writes the whole frame.
func (f Frame) WriteTo(w io.Writer) (total int64, err error) {
	for _, part := range f {
		n, err := w.Write(part)
		total += int64(n)
		if err != nil {
			return total, err
		}
	}
	return total, nil
}

// ErrFrameTooLarge is returned for a frame past a Reader's limit.
var ErrFrameTooLarge = errors.New("frame too large")

// Reader reads frames from a stream.
type Reader struct {
	in       *bufio.Reader
	maxBytes int
}

// NewReader reads frames whose bodies are at most maxBytes long.
func NewReader(r io.Reader, maxBytes int) *Reader {
	return &Reader{in: bufio.NewReaderSize(r, 8<<10), maxBytes: maxBytes}
}

// Peek waits for the next frame and gives the length of its body, so that a
// caller can make room first. It returns io.EOF only between frames.
func (r *Reader) Peek() (int, error) {
	header, err := r.in.Peek(frameHeaderBytes)
	if err != nil {
		if len(header) > 0 {
			err = midFrame(err)
		}
		return 0, err
	}
	size := int64(binary.BigEndian.Uint32(header))
	if size > int64(r.maxBytes) {
		return 0, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrFrameTooLarge, size, r.maxBytes)
	}
	return int(size), nil
}

// Next reads one frame into new memory. It returns io.EOF only between frames.
func (r *Reader) Next() (Kind, []byte, error) {
	return r.next(func(size int) []byte { return make([]byte, size) })
}

// NextBorrowed is Next for a caller who may Return the body.
func (r *Reader) NextBorrowed() (Kind, []byte, error) { return r.next(Borrow) }

func (r *Reader) next(room func(size int) []byte) (Kind, []byte, error) {
	size, err := r.Peek()
	if err != nil {
		return 0, nil, err
	}
	header, _ := r.in.Peek(frameHeaderBytes) // it is buffered by now
	kind := Kind(header[frameHeaderBytes-1])
	body := room(size)[:size]
	_, _ = r.in.Discard(frameHeaderBytes)
	if _, err := io.ReadFull(r.in, body); err != nil {
		return 0, nil, midFrame(err)
	}
	return kind, body, nil
}

// midFrame keeps the end of a stream inside a frame from passing for a clean one.
func midFrame(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
