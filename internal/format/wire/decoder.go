// Package wire is the plumbing under Whitewater's binary formats: a bounds-checked
// decoder, an encoder, length-prefixed frames, and pooled buffers.
// Integers are big-endian.
package wire

import (
	"encoding/binary"
	"errors"

	"github.com/google/uuid"
)

// Errors of a Decoder.
var (
	ErrShort    = errors.New("the data ends inside a field")
	ErrTrailing = errors.New("bytes follow the last field")
)

// Decoder takes fields off the front of a byte slice, without copying. Once the
// bytes run out every field reads as zero, so a caller checks Finish only once.
type Decoder struct {
	rest  []byte
	short bool
}

// Decode starts at the front of data.
func Decode(data []byte) Decoder { return Decoder{rest: data} }

// Bytes takes n bytes.
func (d *Decoder) Bytes(n uint64) []byte {
	if n > uint64(len(d.rest)) {
		d.rest = nil
		d.short = true
		return nil
	}
	field := d.rest[:n:n]
	d.rest = d.rest[n:]
	return field
}

var zeros [16]byte

func (d *Decoder) fixed(n uint64) []byte {
	if field := d.Bytes(n); field != nil {
		return field
	}
	return zeros[:n]
}

// U8 takes one byte.
func (d *Decoder) U8() uint8 { return d.fixed(1)[0] }

// U16 takes a 16-bit integer.
func (d *Decoder) U16() uint16 { return binary.BigEndian.Uint16(d.fixed(2)) }

// U32 takes a 32-bit integer.
func (d *Decoder) U32() uint32 { return binary.BigEndian.Uint32(d.fixed(4)) }

// U64 takes a 64-bit integer.
func (d *Decoder) U64() uint64 { return binary.BigEndian.Uint64(d.fixed(8)) }

// UUID takes 16 bytes.
func (d *Decoder) UUID() uuid.UUID { return uuid.UUID(d.fixed(16)) }

// Uvarint takes a variable-length integer.
func (d *Decoder) Uvarint() uint64 {
	value, n := binary.Uvarint(d.rest)
	if n <= 0 {
		d.rest = nil
		d.short = true
		return 0
	}
	d.rest = d.rest[n:]
	return value
}

// Blob takes bytes that follow their length as a Uvarint.
func (d *Decoder) Blob() []byte { return d.Bytes(d.Uvarint()) }

// Count takes a Uvarint that counts items of at least itemBytes each. A count
// that the remaining bytes cannot hold reads as zero, so it is safe to allocate by.
func (d *Decoder) Count(itemBytes int) int {
	n := d.Uvarint()
	if n > uint64(len(d.rest)/itemBytes) {
		d.rest = nil
		d.short = true
		return 0
	}
	return int(n)
}

// Rest takes all that is left.
func (d *Decoder) Rest() []byte { return d.Bytes(uint64(len(d.rest))) }

// More reports whether any bytes are left.
func (d *Decoder) More() bool { return len(d.rest) > 0 }

// Short reports whether the bytes have run out inside a field.
func (d *Decoder) Short() bool { return d.short }

// Finish reports whether the fields taken were exactly the data.
func (d *Decoder) Finish() error {
	switch {
	case d.short:
		return ErrShort
	case len(d.rest) > 0:
		return ErrTrailing
	}
	return nil
}
