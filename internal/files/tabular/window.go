package tabular

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// MaxRowBytes bounds a row's text, and so the memory of an import, whatever a file unpacks to.
const MaxRowBytes = 16 << 20

const windowStep = 256 << 10

// ErrRowTooLarge is why a Window gives no more.
var ErrRowTooLarge = fmt.Errorf("the row is over the limit of %d MiB; split it, or take it out", MaxRowBytes>>20)

// Window stands between a text and its parser, and holds what the parser has read of its present row. So it can bound
// a row, and give its text and line, which the standard parsers cannot.
type Window struct {
	in  io.Reader
	err error
	// buffer[taken:] is held, and the parser has had buffer[:given].
	buffer       []byte
	taken, given int
	// offset is that of buffer[taken] for the parser, and line the line that it lies on.
	offset, line int64
	// accented says that a row has had valid UTF-8 beyond ASCII.
	accented bool
}

// NewWindow begins at line 1.
func NewWindow(in io.Reader) *Window { return &Window{in: in, line: 1} }

func (w *Window) Read(p []byte) (int, error) {
	for w.given == len(w.buffer) {
		switch {
		case w.err != nil:
			return 0, w.err
		case len(w.Held()) > MaxRowBytes:
			return 0, ErrRowTooLarge
		}
		w.fill()
	}
	n := copy(p, w.buffer[w.given:])
	w.given += n
	return n, nil
}

func (w *Window) fill() {
	if cap(w.buffer)-len(w.buffer) < windowStep/2 {
		held := w.Held()
		if cap(w.buffer) < len(held)+windowStep {
			w.buffer = make([]byte, 0, min(2*len(held), MaxRowBytes)+2*windowStep)
		}
		w.buffer = append(w.buffer[:0], held...)
		w.given -= w.taken
		w.taken = 0
	}
	end := len(w.buffer)
	var n int
	n, w.err = w.in.Read(w.buffer[end:min(end+windowStep, cap(w.buffer))])
	w.buffer = w.buffer[:end+n]
}

// Held is the text from the end of the last row on, as far as it has been read.
func (w *Window) Held() []byte { return w.buffer[w.taken:] }

// Offset is where Held begins, as the parser counts.
func (w *Window) Offset() int64 { return w.offset }

// Line is the line on which Held begins.
func (w *Window) Line() int64 { return w.line }

// Take ends a row at one of the parser's offsets. It gives the row without the bytes of skip before it, and its line.
// The text is valid until the next Read or Rest.
func (w *Window) Take(end int64, skip string) (text []byte, line int64) {
	whole := w.Held()[:end-w.offset]
	text = bytes.TrimLeft(whole, skip)
	line = w.line + countLines(whole[:len(whole)-len(text)])
	w.line = line + countLines(text)
	w.taken += len(whole)
	w.offset = end
	return text, line
}

func countLines(text []byte) int64 { return int64(bytes.Count(text, []byte{'\n'})) }

// Restart offers all that is held to a new parser.
func (w *Window) Restart() { w.given, w.offset = w.taken, 0 }

// Rest is all the text after the last row, if that is no more than so many bytes.
func (w *Window) Rest(limit int) ([]byte, bool) {
	for w.err == nil && len(w.Held()) <= limit {
		w.fill()
	}
	return w.Held(), errors.Is(w.err, io.EOF) && len(w.Held()) <= limit
}

// CheckUTF8 takes a row that is not UTF-8 for a sign of another encoding, unless earlier rows have shown otherwise.
func (w *Window) CheckUTF8(row Row) error {
	switch {
	case utf8.Valid(row.Text):
		w.accented = w.accented || !isASCII(row.Text)
		return nil
	case w.accented:
		return row.Bad("", errors.New("it is not UTF-8, though the rows above it are"))
	}
	return fmt.Errorf(`%v is not UTF-8; save the file as UTF-8, or name its encoding: `+
		`Excel's plain "CSV" in western languages needs --encoding windows-1252`, row.Place)
}

func isASCII(text []byte) bool {
	var all byte
	for _, b := range text {
		all |= b
	}
	return all < utf8.RuneSelf
}
