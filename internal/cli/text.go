package cli

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// asText drops a byte-order mark, and converts UTF-16 that begins with one, as
// Windows tools write it. Other bytes pass unchanged.
func asText(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
