package scalar

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// A value is its tag and then, for an integer, 8 bytes with the sign flipped or, for
// bytes and text, its content with 00 as 00 FF, and 00 01. tagEnd sorts a tuple before its extensions.
//
// Any other number is the greatest value below it that is an integer or true, then beyond, and then its DecimalKey.
// No tag is as high as beyond, so 4.5 sorts after every tuple that begins with 4.
const (
	tagEnd = iota
	tagNull
	tagFalse
	tagTrue
	tagInt
	tagBytes
	tagText

	beyond = 0xFF
)

// Tuple is a closed run of encoded values. Tuples compare bytewise as their values
// do field by field, whatever follows them.
type Tuple []byte

// NewTuple encodes values.
func NewTuple(values ...api.Value) Tuple { return append(Leading(values...), tagEnd) }

// Leading is what begins every Tuple that begins with the values. Others begin so too: see Continuing.
func Leading(values ...api.Value) []byte {
	encoded := make([]byte, 0, 32)
	for _, v := range values {
		encoded = AppendKey(encoded, v)
	}
	return encoded
}

// AppendKey adds one value to what Leading gives.
func AppendKey(to []byte, v api.Value) []byte {
	switch v.Kind {
	case api.ValueBool:
		return append(to, tagFalse+byte(min(uint64(v.Int), 1)))
	case api.ValueInt:
		return binary.BigEndian.AppendUint64(append(to, tagInt), uint64(v.Int^math.MinInt64))
	case api.ValueDecimal:
		n, _ := ParseNumber(v.Data) // Check has passed it
		return appendNumber(to, n)
	case api.ValueTimestamp:
		t, _ := v.Time()
		return appendNumber(to, Nanos(t))
	case api.ValueBytes:
		return append(appendEscaped(append(to, tagBytes), v.Data), 0, 1)
	case api.ValueText:
		return append(appendEscaped(append(to, tagText), v.Data), 0, 1)
	}
	return append(to, tagNull)
}

func appendNumber(to []byte, n Number) []byte {
	if i, ok := n.Int64(); ok {
		return AppendKey(to, api.IntValue(i))
	}
	floor, err := n.Round(0, Floor)
	switch i, ok := floor.Int64(); {
	case ok && err == nil:
		to = AppendKey(to, api.IntValue(i))
	case n.Sign() > 0:
		to = AppendKey(to, api.IntValue(math.MaxInt64))
	default:
		to = append(to, tagTrue)
	}
	return append(append(to, beyond), DecimalKey(n.d.Negative, n.d.Coeff.String(), int(n.d.Exponent))...)
}

// A DecimalKey begins with its sign and, unless that is zero, four bytes of place.
const (
	negative, zero, positive = 1, 2, 3

	decimalHead = 1 + 4
	decimalEnd  = byte(' ')
)

// DecimalKey gives bytes that sort as the numbers digits × 10^exponent do, and are the same for 1.50 and 1.5: the
// sign, the place of the first digit, the digits and a space, inverted if the number is negative.
func DecimalKey(isNegative bool, digits string, exponent int) []byte {
	digits = strings.TrimLeft(digits, "0")
	if digits == "" {
		return []byte{zero}
	}
	key := binary.BigEndian.AppendUint32([]byte{positive}, uint32(len(digits)+exponent)+1<<31)
	key = append(append(key, strings.TrimRight(digits, "0")...), decimalEnd)
	if isNegative {
		invert(key)
		key[0] = negative
	}
	return key
}

// FromDecimalKey undoes DecimalKey.
func FromDecimalKey(key []byte) (Number, error) {
	if len(key) <= decimalHead {
		return Number{}, nil
	}
	sign := ""
	if key[0] == negative {
		sign, key = "-", bytes.Clone(key)
		invert(key)
	}
	digits := key[decimalHead : len(key)-1]
	place := int(int32(binary.BigEndian.Uint32(key[1:]) - 1<<31))
	return ParseNumber(fmt.Sprintf("%s%se%d", sign, digits, place-len(digits)))
}

func invert(data []byte) {
	for i := range data {
		data[i] = ^data[i]
	}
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
	size := baseSize(data)
	if size < len(data) && data[size] == beyond {
		end := decimalEnd
		if data[size+1] == negative {
			end = ^end
		}
		size += 1 + decimalHead
		size += bytes.IndexByte(data[size:], end) + 1
	}
	return data[:size], data[size:]
}

// baseSize is the size of the first value, up to any beyond.
func baseSize(data []byte) int {
	size := 1
	switch data[0] {
	case tagInt:
		size += 8
	case tagBytes, tagText:
		size = bytes.Index(data, []byte{0, 1}) + 2
	}
	return size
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

// Values decodes the Tuple. A timestamp comes back as its Nanos.
func (t Tuple) Values() (values []api.Value) {
	for rest := []byte(t); rest[0] != tagEnd; {
		var encoded []byte
		encoded, rest = cutValue(rest)
		values = append(values, decodeValue(encoded))
	}
	return values
}

func decodeValue(encoded []byte) api.Value {
	if base := baseSize(encoded); base < len(encoded) {
		n, _ := FromDecimalKey(encoded[base+1:]) // it was a Number
		return n.Value()
	}
	switch tag := encoded[0]; tag {
	case tagFalse, tagTrue:
		return api.BoolValue(tag == tagTrue)
	case tagInt:
		return api.IntValue(int64(binary.BigEndian.Uint64(encoded[1:])) ^ math.MinInt64)
	case tagBytes:
		return api.BytesValue(unescape(encoded))
	case tagText:
		return api.TextValue(string(unescape(encoded)))
	}
	return api.Value{}
}

func unescape(encoded []byte) []byte {
	return bytes.ReplaceAll(encoded[1:len(encoded)-2], []byte{0, 0xFF}, []byte{0})
}
