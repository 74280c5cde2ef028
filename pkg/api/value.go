package api

import (
	"encoding/base64"
	"encoding/json"
	"strconv"
	"time"
)

// ValueKind is the type of a Value. Values sort as null, false, true, numbers, bytes, text. Integers and decimals are
// both numbers, and a timestamp sorts as its nanoseconds since 1970.
type ValueKind uint8

// The kinds of Value.
const (
	ValueNull ValueKind = iota
	ValueBool
	ValueInt
	ValueBytes
	ValueText
	ValueDecimal
	ValueTimestamp
	// ValueUntyped is only ever looked up, never stored.
	ValueUntyped
)

// Value is one field of a named key or of an Index entry. The zero Value is null.
type Value struct {
	Kind ValueKind
	// Int holds an integer, or 1 for true.
	Int int64
	// Data holds bytes, text, a decimal's digits, or a timestamp in RFC 3339.
	Data string
}

// BoolValue makes a Value of a boolean.
func BoolValue(b bool) Value {
	if b {
		return Value{Kind: ValueBool, Int: 1}
	}
	return Value{Kind: ValueBool}
}

// IntValue makes a Value of an integer.
func IntValue(n int64) Value { return Value{Kind: ValueInt, Int: n} }

// BytesValue makes a Value of bytes. A record's key and metadata are bytes.
func BytesValue(b []byte) Value { return Value{Kind: ValueBytes, Data: string(b)} }

// TextValue makes a Value of text. A JSON string is text.
func TextValue(s string) Value { return Value{Kind: ValueText, Data: s} }

// DecimalValue makes a Value of an exact number, such as "4.5". In an answer, a whole one that fits is an integer.
func DecimalValue(digits string) Value { return Value{Kind: ValueDecimal, Data: digits} }

// TimestampValue makes a Value of an instant in the years 0 to 9999.
func TimestampValue(t time.Time) Value {
	return Value{Kind: ValueTimestamp, Data: t.UTC().Format(time.RFC3339Nano)}
}

// UntypedValue makes a Value of a word as a person typed it, to look up. It is read as the type of what it is compared
// with. Where that has none, 10115 finds both the number and the text, and 0150 just the text.
func UntypedValue(word string) Value { return Value{Kind: ValueUntyped, Data: word} }

// Time is a timestamp's instant.
func (v Value) Time() (time.Time, bool) {
	t, err := time.Parse(time.RFC3339Nano, v.Data)
	return t, err == nil && v.Kind == ValueTimestamp
}

// String is the Value as a message shows it.
func (v Value) String() string {
	switch v.Kind {
	case ValueBool:
		return strconv.FormatBool(v.Int != 0)
	case ValueInt:
		return strconv.FormatInt(v.Int, 10)
	case ValueBytes:
		return "bytes " + strconv.Quote(v.Data)
	case ValueText, ValueUntyped:
		return strconv.Quote(v.Data)
	case ValueDecimal, ValueTimestamp:
		return v.Data
	}
	return "null"
}

// MarshalJSON writes the protocol's typed value.
func (v Value) MarshalJSON() ([]byte, error) {
	switch v.Kind {
	case ValueBool:
		return []byte(`{"kind":"bool","value":` + v.String() + `}`), nil
	case ValueInt:
		return []byte(`{"kind":"i64","value":` + v.String() + `}`), nil
	case ValueBytes:
		encoded := base64.StdEncoding.EncodeToString([]byte(v.Data))
		return []byte(`{"kind":"bytes","value_base64":"` + encoded + `"}`), nil
	case ValueText:
		return v.marshalData("text")
	case ValueDecimal:
		return v.marshalData("decimal")
	case ValueTimestamp:
		return v.marshalData("timestamp")
	case ValueUntyped:
		return v.marshalData("untyped")
	}
	return []byte(`{"kind":"null"}`), nil
}

func (v Value) marshalData(kind string) ([]byte, error) {
	text, err := json.Marshal(v.Data)
	return []byte(`{"kind":"` + kind + `","value":` + string(text) + `}`), err
}

// valueJSON has the fields of both spellings of a Value: {"kind":"i64","value":1}
// and the original server's {"I64":1}.
type valueJSON struct {
	Kind   string          `json:"kind"`
	Value  json.RawMessage `json:"value"`
	Base64 json.RawMessage `json:"value_base64"`

	Bool, I64, Text, Bytes json.RawMessage
}

// UnmarshalJSON reads a typed value in either of its spellings.
func (v *Value) UnmarshalJSON(data []byte) error {
	var s valueJSON
	ok := json.Unmarshal(data, &s) == nil
	switch {
	case string(data) == `"Null"` || s.Kind == "null":
		*v, ok = Value{}, true
	case s.Kind == "bool" || s.Bool != nil:
		*v, ok = readValue(append(s.Value, s.Bool...), BoolValue)
	case s.Kind == "i64" || s.I64 != nil:
		*v, ok = readValue(append(s.Value, s.I64...), IntValue)
	case s.Kind == "text" || s.Text != nil:
		*v, ok = readValue(append(s.Value, s.Text...), TextValue)
	case s.Kind == "decimal":
		*v, ok = readValue(s.Value, func(n json.Number) Value { return DecimalValue(n.String()) })
	case s.Kind == "timestamp":
		*v, ok = readValue(s.Value, TimestampValue)
	case s.Kind == "untyped":
		*v, ok = readValue(s.Value, UntypedValue)
	case ok && (s.Kind == "bytes" || s.Bytes != nil):
		*v, ok = readValue(append(s.Base64, s.Bytes...), BytesValue)
	default:
		ok = false
	}
	if !ok {
		return Errorf(InvalidRequest, "%.80s is not a typed value", data).
			WithRemedy(`write {"kind":"text","value":"oslo"}, the same with bool, i64, decimal or timestamp, ` +
				`{"kind":"bytes","value_base64":"AQI="} or {"kind":"null"}`)
	}
	return nil
}

func readValue[T bool | int64 | ~string | []byte | time.Time](data []byte, wrap func(T) Value) (Value, bool) {
	var plain *T
	if json.Unmarshal(data, &plain) != nil || plain == nil {
		return Value{}, false
	}
	return wrap(*plain), true
}

// Bound is one end of a range of Values.
type Bound struct {
	Value Value
	// Exclusive leaves the Value itself out.
	Exclusive bool
}

type boundJSON struct {
	Value     *Value `json:"value"`
	Inclusive bool   `json:"inclusive"`
}

// MarshalJSON writes the protocol's bound.
func (b Bound) MarshalJSON() ([]byte, error) {
	return json.Marshal(boundJSON{&b.Value, !b.Exclusive})
}

// UnmarshalJSON reads a bound, which is inclusive unless it says otherwise.
func (b *Bound) UnmarshalJSON(data []byte) error {
	form := boundJSON{Inclusive: true}
	if err := json.Unmarshal(data, &form); err != nil {
		return err
	}
	if form.Value == nil {
		return Errorf(InvalidRequest, "the bound %.80s has no value", data).
			WithRemedy(`write {"value":{"kind":"i64","value":1}}`)
	}
	*b = Bound{Value: *form.Value, Exclusive: !form.Inclusive}
	return nil
}
