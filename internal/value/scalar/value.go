// Package scalar is the one model of values: their order, their arithmetic, their JSON, and the keys that sort as they
// do. Indexes, stores, expressions, windows, import and export all use it, so a value means the same everywhere.
//
// Values sort as null, false, true, numbers, bytes, text. A timestamp sorts as its nanoseconds since 1970.
//
// The package touches no clock, disk or socket.
package scalar

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// ErrComposite is why an object or an array is no Value.
var ErrComposite = errors.New("it is an object or an array, not a single value")

// FromJSON reads one JSON value. One that does not exist is null.
func FromJSON(value gjson.Result) (api.Value, error) {
	switch value.Type {
	case gjson.String:
		return text(value.Str)
	case gjson.True, gjson.False:
		return api.BoolValue(value.Bool()), nil
	case gjson.Number:
		n, err := ParseNumber(value.Raw)
		return n.Value(), err
	case gjson.JSON:
		return api.Value{}, ErrComposite
	default:
		return api.Value{}, nil
	}
}

// ErrNotText is why some bytes cannot be read as text.
var ErrNotText = errors.New("it is not UTF-8 text")

func text(data string) (api.Value, error) {
	if !utf8.ValidString(data) {
		return api.Value{}, ErrNotText
	}
	return api.TextValue(data), nil
}

// AppendJSON writes a Value as a member of a row has it: a timestamp in RFC 3339, and bytes in base64.
func AppendJSON(to []byte, v api.Value) []byte {
	switch v.Kind {
	case api.ValueText, api.ValueTimestamp:
		return json.AppendEscape(to, v.Data, 0)
	case api.ValueBytes:
		return append(base64.StdEncoding.AppendEncode(append(to, '"'), []byte(v.Data)), '"')
	default:
		return append(to, v.String()...)
	}
}

// Check refuses a Value that a caller has made, and that has no key: a decimal or a timestamp that is none, or one
// that is untyped.
func Check(v api.Value) (err error) {
	switch v.Kind {
	case api.ValueDecimal:
		_, err = ParseNumber(v.Data)
	case api.ValueTimestamp:
		_, err = time.Parse(time.RFC3339Nano, v.Data)
	case api.ValueUntyped:
		return api.Errorf(api.InvalidRequest, "an untyped value can be looked up, but not stored").
			WithRemedy("give it a kind, such as text or i64")
	default:
	}
	if err != nil {
		return api.Errorf(api.InvalidRequest, "a value is wrong: %.200s", err).
			WithRemedy(`write a decimal as "4.5", and a timestamp as "2026-01-31T08:00:00Z"`)
	}
	return nil
}

// Compare orders any two Values, as their keys sort.
func Compare(a, b api.Value) int {
	switch {
	case a.Kind != b.Kind:
	case a.Kind == api.ValueInt:
		return cmp.Compare(a.Int, b.Int)
	case a.Kind == api.ValueText || a.Kind == api.ValueBytes:
		return strings.Compare(a.Data, b.Data)
	}
	return bytes.Compare(NewTuple(a), NewTuple(b))
}

// As reads a Value as a type, or says why it cannot be one. Without a type it stays as it is, as does null.
// Blank text is a null number or timestamp, as an empty cell is. The zone is that of ParseTime.
func As(v api.Value, to api.FieldType, zone *time.Location) (api.Value, error) {
	switch {
	case to == "" || v.Kind == api.ValueNull:
		return v, nil
	case to == api.AsText:
		return text(Spelling(v))
	case IsBlank(v):
		return api.Value{}, nil
	case to == api.AsNumber:
		n, err := NumberOf(v)
		return n.Value(), err
	}
	t, err := TimeOf(v, zone)
	if err != nil {
		return api.Value{}, err
	}
	return api.TimestampValue(t), nil
}

// IsBlank reports whether a Value is text or bytes of nothing but spaces.
func IsBlank(v api.Value) bool {
	return (v.Kind == api.ValueText || v.Kind == api.ValueBytes) && strings.TrimSpace(v.Data) == ""
}

// Spelling is a Value as a person would type it, without quotes. That of null is empty.
func Spelling(v api.Value) string {
	switch v.Kind {
	case api.ValueInt:
		return strconv.FormatInt(v.Int, 10)
	case api.ValueBool:
		return strconv.FormatBool(v.Int != 0)
	default:
		return v.Data
	}
}

// NumberOf reads a number, or text or bytes that spell one.
func NumberOf(v api.Value) (Number, error) {
	switch v.Kind {
	case api.ValueInt:
		return Int(v.Int), nil
	case api.ValueDecimal, api.ValueText, api.ValueBytes:
		return ParseNumber(strings.TrimSpace(v.Data))
	default:
		return Number{}, fmt.Errorf("%v is not a number", v)
	}
}
