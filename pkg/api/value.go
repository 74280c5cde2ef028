package api

import (
	"encoding/base64"
	"encoding/json"
	"strconv"
)

// ValueKind is the type of a Value. Values of different kinds are never equal, and
// sort in the order of these constants.
type ValueKind uint8

// The kinds of Value.
const (
	ValueNull ValueKind = iota
	ValueBool
	ValueInt
	ValueBytes
	ValueText
)

// Value is one field of a named key or of an Index entry. The zero Value is null.
type Value struct {
	Kind ValueKind
	// Int holds an integer, or 1 for true.
	Int int64
	// Data holds bytes or text.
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

// String is the Value as a message shows it.
func (v Value) String() string {
	switch v.Kind {
	case ValueBool:
		return strconv.FormatBool(v.Int != 0)
	case ValueInt:
		return strconv.FormatInt(v.Int, 10)
	case ValueBytes:
		return "bytes " + strconv.Quote(v.Data)
	case ValueText:
		return strconv.Quote(v.Data)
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
		text, err := json.Marshal(v.Data)
		return []byte(`{"kind":"text","value":` + string(text) + `}`), err
	}
	return []byte(`{"kind":"null"}`), nil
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
	case ok && (s.Kind == "bytes" || s.Bytes != nil):
		*v, ok = readValue(append(s.Base64, s.Bytes...), BytesValue)
	default:
		ok = false
	}
	if !ok {
		return Errorf(InvalidRequest, "%.80s is not a typed value", data).
			WithRemedy(`write {"kind":"text","value":"oslo"}, the same with bool or i64, ` +
				`{"kind":"bytes","value_base64":"AQI="} or {"kind":"null"}`)
	}
	return nil
}

func readValue[T bool | int64 | string | []byte](data []byte, wrap func(T) Value) (Value, bool) {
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

// FieldKind says which part of a record a Field reads.
type FieldKind string

// The kinds of Field.
const (
	FieldKey        FieldKind = "key"
	FieldMetadata   FieldKind = "metadata"
	FieldProjection FieldKind = "projection"
)

// Field extracts one Value from a record. Make one with KeyField, MetadataField or JSONField.
type Field struct {
	Kind FieldKind `json:"kind"`
	// Name is that of a metadata entry.
	Name string `json:"name,omitempty"`
	// Extractor and Version are "json" and 1 in a projection.
	Extractor string `json:"extractor,omitempty"`
	Version   int    `json:"version,omitempty"`
	Path      string `json:"field,omitempty"`
}

// KeyField gives the record's key, as bytes.
func KeyField() Field { return Field{Kind: FieldKey} }

// MetadataField gives a metadata entry as bytes, or null if the record lacks it.
func MetadataField(name string) Field { return Field{Kind: FieldMetadata, Name: name} }

// JSONField gives the string, boolean or integer at a dotted path of a JSON payload.
// Anything else gives null.
func JSONField(path string) Field {
	return Field{Kind: FieldProjection, Extractor: "json", Version: 1, Path: path}
}

// MaxFieldBytes bounds a metadata name, and the JSON path of a StateStore or an Index.
const MaxFieldBytes = 256

// Check refuses a Field that cannot be extracted, or whose JSON path is too long.
func (f Field) Check(maxPathBytes int) error {
	switch {
	case f.Kind == FieldKey:
	case f.Kind == FieldMetadata:
		if f.Name == "" || len(f.Name) > MaxFieldBytes {
			return Disallow("a metadata field's name is %d bytes long", len(f.Name)).
				WithRemedy("use from 1 to %d", MaxFieldBytes)
		}
	case f.Kind != FieldProjection:
		return Disallow("a field cannot be of kind %.40q", f.Kind).WithRemedy("use key, metadata or projection")
	case f.Extractor != "json" || f.Version != 1:
		return Disallow("there is no extractor %.40q of version %d", f.Extractor, f.Version).
			WithRemedy(`use "json", version 1`)
	case f.Path == "" || len(f.Path) > maxPathBytes:
		return Disallow("a JSON field's path is %d bytes long", len(f.Path)).
			WithRemedy("use from 1 to %d, as in customer.city", maxPathBytes)
	}
	return nil
}
