package importer

import (
	"encoding/binary"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// utf16Order is nil unless a text's first two bytes, or else the name of its encoding, say that it is UTF-16.
func utf16Order(first []byte, named string) binary.ByteOrder {
	switch mark := string(first); {
	case mark == "\xff\xfe":
		return binary.LittleEndian
	case mark == "\xfe\xff":
		return binary.BigEndian
	case mark == "\xef\xbb": // the mark of UTF-8
		return nil
	case named == "utf-16le":
		return binary.LittleEndian
	case named == "utf-16be":
		return binary.BigEndian
	}
	return nil
}

// utf16Checker passes UTF-16 on unchanged, and fails where a decoder would put U+FFFD.
type utf16Checker struct {
	transform.NopResetter
	order binary.ByteOrder
	// lines counts those that have ended.
	lines int64
}

func (c *utf16Checker) Transform(dst, src []byte, atEOF bool) (written, read int, _ error) {
	unit := func(at int) rune { return rune(c.order.Uint16(src[at:])) }
	for read < len(src) {
		size := 2
		if len(src)-read >= size && utf16.IsSurrogate(unit(read)) {
			size = 4
		}
		switch short := len(src)-read < size; {
		case short && !atEOF:
			return read, read, transform.ErrShortSrc
		case short, size == 4 && utf16.DecodeRune(unit(read), unit(read+2)) == utf8.RuneError:
			return read, read, fmt.Errorf("the file's UTF-16 has half a character on line %d; "+
				"it is damaged or cut short, so save it again", c.lines+1)
		case len(dst)-read < size:
			return read, read, transform.ErrShortDst
		case unit(read) == '\n':
			c.lines++
		}
		read += copy(dst[read:], src[read:read+size])
	}
	return read, read, nil
}
