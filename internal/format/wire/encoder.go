package wire

import (
	"encoding/binary"

	"github.com/google/uuid"
)

// Encoder appends the fields that a Decoder takes.
type Encoder []byte

// U8 appends one byte.
func (e Encoder) U8(v uint8) Encoder { return append(e, v) }

// U16 appends a 16-bit integer.
func (e Encoder) U16(v uint16) Encoder { return binary.BigEndian.AppendUint16(e, v) }

// U32 appends a 32-bit integer.
func (e Encoder) U32(v uint32) Encoder { return binary.BigEndian.AppendUint32(e, v) }

// U64 appends a 64-bit integer.
func (e Encoder) U64(v uint64) Encoder { return binary.BigEndian.AppendUint64(e, v) }

// Bool appends a byte that is 1 or 0.
func (e Encoder) Bool(v bool) Encoder {
	if v {
		return e.U8(1)
	}
	return e.U8(0)
}

// UUID appends 16 bytes.
func (e Encoder) UUID(v uuid.UUID) Encoder { return append(e, v[:]...) }

// Uvarint appends a variable-length integer.
func (e Encoder) Uvarint(v uint64) Encoder { return binary.AppendUvarint(e, v) }

// Count appends the number of items that follow.
func (e Encoder) Count(n int) Encoder { return e.Uvarint(uint64(n)) }

// Bytes appends bytes as they are.
func (e Encoder) Bytes(v []byte) Encoder { return append(e, v...) }

// Blob appends bytes after their length.
func (e Encoder) Blob(v []byte) Encoder { return e.Count(len(v)).Bytes(v) }
