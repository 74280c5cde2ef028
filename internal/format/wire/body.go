package wire

import (
	"bytes"
	"io"
)

// ReadAll reads a body to its end, or through maxBytes. If its length is stated, which a
// negative one is not, that takes one allocation and no copy.
func ReadAll(body io.Reader, length, maxBytes int64) ([]byte, error) {
	all := bytes.NewBuffer(make([]byte, 0, min(max(length, 0), maxBytes)+bytes.MinRead))
	_, err := all.ReadFrom(io.LimitReader(body, maxBytes))
	return all.Bytes(), err
}
