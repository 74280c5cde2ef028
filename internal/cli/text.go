package cli

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decoded drops a byte-order mark, and converts UTF-16 that begins with one, as
// Windows tools write it. Other bytes pass unchanged.
func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// asText is decoded for a script or settings, in which CRLF and a lone CR become LF.
func asText(r io.Reader) io.Reader { return &newlines{in: decoded(r)} }

// newlines never waits to see what follows a CR, so a line from a live source is
// not held back.
type newlines struct {
	in      io.Reader
	afterCR bool
}

func (l *newlines) Read(p []byte) (int, error) {
	n, err := l.in.Read(p)
	if !l.afterCR && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	kept := p[:0]
	for _, b := range p[:n] {
		if b == '\r' {
			kept = append(kept, '\n')
		} else if b != '\n' || !l.afterCR {
			kept = append(kept, b)
		}
		l.afterCR = b == '\r'
	}
	return len(kept), err
}
