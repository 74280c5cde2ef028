package extract

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// A value is its tag and then, for an integer, 8 bytes with the sign flipped or, for
// bytes and text, its content with 00 as 00 FF, and 00 01. No value is a prefix of
// another, and tagEnd sorts a tuple before its extensions.
const (
	tagEnd = iota
	tagNull
	tagFalse
	tagTrue
	tagInt
	tagBytes
	tagText
)

// Tuple is a closed run of encoded values. Tuples compare bytewise as their values
// do field by field, whatever follows them.
type Tuple []byte

// NewTuple encodes values.
func NewTuple(values ...api.Value) Tuple { return append(Leading(values...), tagEnd) }

// Leading is what begins every Tuple that begins with the values.
func Leading(values ...api.Value) []byte {
	encoded := make([]byte, 0, 32)
	for _, v := range values {
		encoded = appendValue(encoded, v)
	}
	return encoded
}

func appendValue(to []byte, v api.Value) []byte {
	switch v.Kind {
	case api.ValueBool:
		return append(to, tagFalse+byte(min(uint64(v.Int), 1)))
	case api.ValueInt:
		return binary.BigEndian.AppendUint64(append(to, tagInt), uint64(v.Int^math.MinInt64))
	case api.ValueBytes:
		return append(appendEscaped(append(to, tagBytes), v.Data), 0, 1)
	case api.ValueText:
		return append(appendEscaped(append(to, tagText), v.Data), 0, 1)
	}
	return append(to, tagNull)
}

func appendEscaped(to []byte, data string) []byte {
	for i := range len(data) {
		to = append(to, data[i])
		if data[i] == 0 {
			to = append(to, 0xFF)
		}
	}
	return to
}

// cutValue takes the first value off well-formed bytes.
func cutValue(data []byte) (value, rest []byte) {
	size := 1
	switch data[0] {
	case tagInt:
		size += 8
	case tagBytes, tagText:
		size = bytes.Index(data, []byte{0, 1}) + 2
	}
	return data[:size], data[size:]
}

// CutTuple takes the Tuple off the front of bytes that begin with one.
func CutTuple(data []byte) (tuple Tuple, rest []byte) {
	for rest = data; rest[0] != tagEnd; {
		_, rest = cutValue(rest)
	}
	return Tuple(data[:len(data)-len(rest)+1]), rest[1:]
}

// HasNull reports whether any of the values is null.
func (t Tuple) HasNull() bool {
	for rest := []byte(t); rest[0] != tagEnd; _, rest = cutValue(rest) {
		if rest[0] == tagNull {
			return true
		}
	}
	return false
}

// Values decodes the Tuple.
func (t Tuple) Values() (values []api.Value) {
	for rest := []byte(t); rest[0] != tagEnd; {
		var encoded []byte
		encoded, rest = cutValue(rest)
		var v api.Value
		switch tag := encoded[0]; tag {
		case tagFalse, tagTrue:
			v = api.BoolValue(tag == tagTrue)
		case tagInt:
			v = api.IntValue(int64(binary.BigEndian.Uint64(encoded[1:])) ^ math.MinInt64)
		case tagBytes, tagText:
			escaped := encoded[1 : len(encoded)-2]
			v = api.BytesValue(bytes.ReplaceAll(escaped, []byte{0, 0xFF}, []byte{0}))
			if tag == tagText {
				v.Kind = api.ValueText
			}
		}
		values = append(values, v)
	}
	return values
}
