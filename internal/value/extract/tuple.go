package extract

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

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
		if to = append(to, data[i]); data[i] == 0 {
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
			if v = api.BytesValue(bytes.ReplaceAll(encoded[1:len(encoded)-2], []byte{0, 0xFF}, []byte{0})); tag == tagText {
				v.Kind = api.ValueText
			}
		}
		values = append(values, v)
	}
	return values
}

// Span is the byte strings from From up to but not including To. An empty To is no
// limit, so the zero Span holds everything.
type Span struct {
	From []byte `json:"from,omitempty"`
	To   []byte `json:"to,omitempty"`
}

// Prefixed holds what begins with the prefix.
func Prefixed(prefix []byte) Span {
	for i, b := range slices.Backward(prefix) {
		if b != 0xFF {
			return Span{From: prefix, To: append(prefix[:i:i], b+1)}
		}
	}
	return Span{From: prefix}
}

// After holds what follows the key.
func After(key []byte) Span { return Span{From: append(slices.Clip(key), 0)} }

// Equal holds the entries of exactly that tuple.
func Equal(values ...api.Value) Span { return Prefixed(NewTuple(values...)) }

// TextPrefixed holds the tuples in which the leading values are followed by a text
// that begins with partial.
func TextPrefixed(leading []api.Value, partial string) Span {
	return Prefixed(appendEscaped(append(Leading(leading...), tagText), partial))
}

// Between holds the tuples in which the leading values are followed by one within
// the bounds. A nil bound is open.
func Between(leading []api.Value, lower, upper *api.Bound) Span {
	edge := func(b *api.Bound, above bool) []byte {
		at := appendValue(Leading(leading...), b.Value)
		if above {
			return Prefixed(at).To
		}
		return at
	}
	span := Prefixed(Leading(leading...))
	if lower != nil {
		span.From = edge(lower, lower.Exclusive)
	}
	if upper != nil {
		span.To = edge(upper, !upper.Exclusive)
	}
	return span
}

// Within holds what both Spans do.
func (s Span) Within(other Span) Span {
	if bytes.Compare(other.From, s.From) > 0 {
		s.From = other.From
	}
	if len(other.To) > 0 && s.Reaches(other.To) {
		s.To = other.To
	}
	return s
}

// Reaches reports whether the key is short of the Span's end.
func (s Span) Reaches(key []byte) bool { return len(s.To) == 0 || bytes.Compare(key, s.To) < 0 }

// Empty reports whether the Span holds nothing.
func (s Span) Empty() bool { return !s.Reaches(s.From) }

// Under is the same Span among the keys that begin with a prefix.
func (s Span) Under(prefix []byte) Span {
	under := Span{From: slices.Concat(prefix, s.From), To: slices.Concat(prefix, s.To)}
	if len(s.To) == 0 {
		under.To = Prefixed(prefix).To
	}
	return under
}
