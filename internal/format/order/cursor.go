package order

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// A Cursor is this, in unpadded URL-safe base64:
//
//	u8 version | feed id[16] | i64 stamp | u8 window | u32 CRC-32C of all before
const (
	cursorVersion  = 1
	cursorStampAt  = 1 + 16
	cursorWindowAt = cursorStampAt + 8
	cursorSumAt    = cursorWindowAt + 1
	cursorBytes    = cursorSumAt + 4
	cursorChars    = cursorBytes / 3 * 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum is the CRC-32C that guards all of Whitewater's own formats.
func Checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// Cursor names the position in the given Feed.
func (p Position) Cursor(feed uuid.UUID) api.Cursor { return NewCursors(feed, 1).Of(p) }

// Cursors makes many Cursors of one Feed, with one allocation for each few dozen.
type Cursors struct {
	raw  [cursorBytes]byte
	text [cursorChars]byte
	made strings.Builder
	left int
}

const (
	// feedBytes are those at a Cursor's start whose text is the same throughout a Feed.
	feedBytes, feedChars = 15, 20
	// sharedCursors lie in one piece of memory, which any of them keeps alive.
	sharedCursors = 32
)

// NewCursors expects to be asked for so many.
func NewCursors(feed uuid.UUID, count int) *Cursors {
	c := &Cursors{left: count}
	c.raw[0] = cursorVersion
	copy(c.raw[1:], feed[:])
	base64.RawURLEncoding.Encode(c.text[:], c.raw[:feedBytes])
	return c
}

// Of names a position.
func (c *Cursors) Of(p Position) api.Cursor {
	binary.BigEndian.PutUint64(c.raw[cursorStampAt:], uint64(p.Stamp))
	c.raw[cursorWindowAt] = byte(p.Window)
	binary.BigEndian.PutUint32(c.raw[cursorSumAt:], Checksum(c.raw[:cursorSumAt]))
	base64.RawURLEncoding.Encode(c.text[feedChars:], c.raw[feedBytes:])
	if c.made.Cap()-c.made.Len() < cursorChars {
		c.made.Reset()
		c.made.Grow(cursorChars * min(max(c.left, 1), sharedCursors))
	}
	c.left--
	c.made.Write(c.text[:])
	return api.Cursor(c.made.String()[c.made.Len()-cursorChars:])
}

// ParseCursor gives the position that a Cursor of the given Feed names. The
// empty Cursor names the Feed's start.
func ParseCursor(cursor api.Cursor, feed uuid.UUID) (Position, error) {
	if cursor == "" {
		return Position{}, nil
	}
	raw, err := base64.RawURLEncoding.DecodeString(string(cursor))
	wellFormed := err == nil && len(cursor) == cursorChars && len(raw) == cursorBytes && raw[0] == cursorVersion
	if !wellFormed || binary.BigEndian.Uint32(raw[cursorSumAt:]) != Checksum(raw[:cursorSumAt]) {
		return Position{}, api.Errorf(api.InvalidCursor, "%.64q is not a Cursor", cursor).
			WithRemedy("pass a Cursor exactly as an append or a read returned it")
	}
	if uuid.UUID(raw[1:cursorStampAt]) != feed {
		return Position{}, api.Errorf(api.InvalidCursor,
			"the Cursor %s belongs to another Feed, or to a dropped Feed of this name", cursor).
			WithRemedy("pass a Cursor that this Feed returned, or none to read from its start")
	}
	stamp := Stamp(binary.BigEndian.Uint64(raw[cursorStampAt:]))
	return Position{Stamp: stamp, Window: Window(raw[cursorWindowAt])}, nil
}

// FeedOf gives the Feed that a Cursor claims to belong to, or zero. It checks nothing.
func FeedOf(cursor api.Cursor) uuid.UUID {
	if raw, _ := base64.RawURLEncoding.DecodeString(string(cursor)); len(raw) == cursorBytes {
		return uuid.UUID(raw[1:cursorStampAt])
	}
	return uuid.Nil
}
