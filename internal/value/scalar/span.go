package scalar

import (
	"bytes"
	"slices"

	"github.com/whitewater-go/whitewater/pkg/api"
)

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

// Continuing holds the tuples that begin with the very values of which Leading made the bytes. Prefixed would also hold
// 4.5 after 4. Without values it holds everything.
func Continuing(leading []byte) Span {
	if len(leading) == 0 {
		return Span{}
	}
	return Span{From: leading, To: append(slices.Clip(leading), beyond)}
}

// Equal holds the entries of exactly that tuple.
func Equal(values ...api.Value) Span { return Prefixed(NewTuple(values...)) }

// TextPrefixed holds the tuples in which the leading values are followed by a text
// that begins with partial.
func TextPrefixed(leading []api.Value, partial string) Span {
	return Prefixed(appendEscaped(append(Leading(leading...), tagText), partial))
}

// BytesPrefixed is TextPrefixed for bytes.
func BytesPrefixed(leading []api.Value, partial string) Span {
	return Prefixed(appendEscaped(append(Leading(leading...), tagBytes), partial))
}

// OfKind holds the tuples in which the leading values are followed by one of a kind. Numbers are all of one kind.
func OfKind(leading []api.Value, kind api.ValueKind) Span {
	var from, to []byte
	switch kind {
	case api.ValueNull:
		from, to = []byte{tagNull}, []byte{tagFalse}
	case api.ValueBool:
		from, to = []byte{tagFalse}, []byte{tagTrue, beyond}
	case api.ValueBytes:
		from, to = []byte{tagBytes}, []byte{tagText}
	case api.ValueText:
		from, to = []byte{tagText}, []byte{beyond}
	default:
		from, to = []byte{tagTrue, beyond}, []byte{tagBytes}
	}
	return Span{From: from, To: to}.Under(Leading(leading...))
}

// Between holds the tuples in which the leading values are followed by one within
// the bounds. A nil bound is open.
func Between(leading []api.Value, lower, upper *api.Bound) Span {
	edge := func(b *api.Bound, above bool) []byte {
		at := AppendKey(Leading(leading...), b.Value)
		if above {
			return Continuing(at).To
		}
		return at
	}
	span := Continuing(Leading(leading...))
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
