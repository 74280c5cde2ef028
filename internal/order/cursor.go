package order

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// A Cursor is this, in unpadded URL-safe base64:
//
//	u8 version | feed id[16] | i64 stamp | u8 window | u32 CRC-32C of all before
const (
	cursorVersion = 1
	cursorSumAt   = 1 + 16 + 8 + 1
	cursorBytes   = cursorSumAt + 4
	cursorChars   = cursorBytes / 3 * 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum is the CRC-32C that guards all of Whitewater's own formats.
func Checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// Cursor names the position in the given Feed.
func (p Position) Cursor(feed uuid.UUID) api.Cursor {
	raw := make([]byte, 0, cursorBytes)
	raw = append(append(raw, cursorVersion), feed[:]...)
	raw = append(binary.BigEndian.AppendUint64(raw, uint64(p.Stamp)), byte(p.Window))
	raw = binary.BigEndian.AppendUint32(raw, Checksum(raw))
	var text [cursorChars]byte
	base64.RawURLEncoding.Encode(text[:], raw)
	return api.Cursor(text[:])
}

// ParseCursor gives the position that a Cursor of the given Feed names. The
// empty Cursor names the Feed's start.
func ParseCursor(cursor api.Cursor, feed uuid.UUID) (Position, error) {
	if cursor == "" {
		return Position{}, nil
	}
	raw, err := base64.RawURLEncoding.DecodeString(string(cursor))
	if err != nil || len(cursor) != cursorChars || len(raw) != cursorBytes || raw[0] != cursorVersion ||
		binary.BigEndian.Uint32(raw[cursorSumAt:]) != Checksum(raw[:cursorSumAt]) {
		return Position{}, api.Errorf(api.InvalidCursor, "%.64q is not a Cursor", cursor).
			WithRemedy("pass a Cursor exactly as an append or a read returned it")
	}
	if uuid.UUID(raw[1:17]) != feed {
		return Position{}, api.Errorf(api.InvalidCursor, "the Cursor %s belongs to another Feed, or to a dropped Feed of this name", cursor).
			WithRemedy("pass a Cursor that this Feed returned, or none to read from its start")
	}
	return Position{Stamp: Stamp(binary.BigEndian.Uint64(raw[17:])), Window: Window(raw[25])}, nil
}

// FeedOf gives the Feed that a Cursor claims to belong to, or zero. It checks nothing.
func FeedOf(cursor api.Cursor) uuid.UUID {
	if raw, _ := base64.RawURLEncoding.DecodeString(string(cursor)); len(raw) == cursorBytes {
		return uuid.UUID(raw[1:17])
	}
	return uuid.Nil
}
