package expr

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/tidwall/pretty"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

var (
	errNotText  = errors.New("a string is not UTF-8 text; write it in base64, as in base64.encode(bytes(key))")
	errTooLarge = errors.New("its result is too large")
)

// encoder writes values as JSON.
type encoder struct {
	*Scope
	maxBytes int
	// canonical gives equal values equal bytes, as a key needs. Otherwise numbers and members stay as they are written.
	canonical bool
}

func (e encoder) append(to []byte, value ref.Val) (_ []byte, err error) {
	switch v := unwrap(value).(type) {
	case types.Null:
		to = append(to, "null"...)
	case types.Bytes:
		to = scalar.AppendJSON(to, api.BytesValue(v))
	case types.String:
		to, err = appendString(to, string(v))
	case *list:
		to, err = e.appendList(to, v)
	case *object:
		to, err = e.appendObject(to, v)
	case types.Timestamp, types.Duration:
		to, err = e.appendScalar(append(to, '"'), v)
		to = append(to, '"')
	default:
		to, err = e.appendScalar(to, v)
	}
	if err == nil && len(to) > e.maxBytes {
		return nil, fmt.Errorf("%w, at over %d bytes", errTooLarge, e.maxBytes)
	}
	return to, err
}

// appendScalar writes a bool, a number or a time without quotes.
func (e encoder) appendScalar(to []byte, value ref.Val) ([]byte, error) {
	switch v := value.(type) {
	case types.Bool:
		return strconv.AppendBool(to, bool(v)), nil
	case types.Int:
		return strconv.AppendInt(to, int64(v), 10), nil
	case numeral:
		if !e.canonical {
			return append(to, v.text...), nil
		}
		n, err := e.number(v)
		return n.Reduced().Append(to), err
	case decimal:
		if e.canonical {
			e.spendOn(v.n)
			return v.n.Reduced().Append(to), nil
		}
		return v.n.Append(to), nil
	case types.Timestamp:
		if e.canonical {
			v.Time = v.UTC()
		}
		return v.AppendFormat(to, time.RFC3339Nano), nil
	case types.Duration:
		seconds := scalar.Scaled(v.Nanoseconds(), 9).Reduced()
		return append(seconds.Append(to), 's'), nil
	}
	return nil, fmt.Errorf("a %s cannot be written out", typeName(value))
}

func appendString(to []byte, text string) ([]byte, error) {
	if !utf8.ValidString(text) {
		return nil, errNotText
	}
	return scalar.AppendJSON(to, api.TextValue(text)), nil
}

// appendWritten copies JSON that is only passed on, and so need not be decoded.
func appendWritten(to []byte, json string) ([]byte, error) {
	if !utf8.ValidString(json) {
		return nil, errors.New("the JSON has a string that is not UTF-8 text; pass on raw, or base64.encode(raw)")
	}
	start := len(to)
	to = append(to, json...)
	return to[:start+len(pretty.UglyInPlace(to[start:]))], nil
}

func (e encoder) appendList(to []byte, l *list) (_ []byte, err error) {
	if l.json != "" && !e.canonical {
		return appendWritten(to, l.json)
	}
	to = append(to, '[')
	for _, item := range e.items(l) {
		if to, err = e.append(to, item); err != nil {
			return nil, err
		}
		to = append(to, ',')
	}
	return append(bytes.TrimSuffix(to, []byte{','}), ']'), nil
}

func (e encoder) appendObject(to []byte, o *object) (_ []byte, err error) {
	if o.json != "" && !e.canonical {
		return appendWritten(to, o.json)
	}
	members := e.read(o).members
	if e.canonical {
		e.spend(len(members), perSlot)
		byName := func(a, b member) int { return strings.Compare(a.name, b.name) }
		members = slices.SortedFunc(slices.Values(members), byName)
	}
	to = append(to, '{')
	for _, m := range members {
		if to, err = appendString(to, m.name); err != nil {
			return nil, err
		}
		if to, err = e.append(append(to, ':'), m.value); err != nil {
			return nil, err
		}
		to = append(to, ',')
	}
	return append(bytes.TrimSuffix(to, []byte{','}), '}'), nil
}

// spell gives a string or bytes as they are, a list or a map as JSON, and anything else without quotes.
func (e encoder) spell(value ref.Val) ([]byte, error) {
	switch v := value.(type) {
	case types.Bytes:
		return v, nil
	case types.String:
		return []byte(v), nil
	case *list, *object:
		return e.append(nil, v)
	}
	return e.appendScalar(nil, value)
}
