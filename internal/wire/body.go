package wire

import (
	"io"
)

// ReadAll reads a body of at most maxBytes. If its length is stated, which a
// negative one is not, that takes one allocation and no copy.
func ReadAll(body io.Reader, length, maxBytes int64) ([]byte, error) {
	if length < 0 || length > maxBytes {
		return io.ReadAll(io.LimitReader(body, maxBytes))
	}
	all := make([]byte, length)
	_, err := io.ReadFull(body, all)
	return all, err
}
