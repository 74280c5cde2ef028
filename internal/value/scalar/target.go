package scalar

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Target is what a value that is looked up is compared with: a field of an Index, a named key or a column.
type Target struct {
	// Name is how a message speaks of it.
	Name string
	// Type is empty if it holds whatever was written.
	Type api.ColumnType
	// Extracted says that it is taken from a Feed's records. Without a Type it then holds only what JSON can.
	Extracted bool
}

// Read gives, in order, each value of the Target that a value stands for. There are two where it is untyped, and could
// be either a number or a text. A value that the Target cannot hold is refused with the remedy.
func (t Target) Read(v api.Value) ([]api.Value, error) {
	if v.Kind == api.ValueBytes && t.Type == "" && t.Extracted {
		if _, err := text(v.Data); err != nil {
			return nil, t.refuse(v, err)
		}
		v = api.UntypedValue(v.Data) // a key or metadata has no type either
	}
	if v.Kind == api.ValueUntyped && t.Type == "" {
		if plain, ok := unquoted(v.Data); ok {
			return []api.Value{plain, api.TextValue(v.Data)}, nil
		}
		return []api.Value{api.TextValue(v.Data)}, nil
	}
	read, err := t.typed(v)
	return []api.Value{read}, err
}

var paddedPattern = regexp.MustCompile(`^[-+]?0[0-9]`)

// unquoted is the number or boolean that a word spells. Digits after a leading zero are a code, not a number.
func unquoted(word string) (api.Value, bool) {
	if word == "true" || word == "false" {
		return api.BoolValue(word == "true"), true
	}
	n, err := ParseNumber(word)
	return n.Value(), err == nil && !paddedPattern.MatchString(word)
}

func (t Target) typed(v api.Value) (api.Value, error) {
	if v.Kind != api.ValueUntyped {
		if err := Check(v); err != nil {
			return v, err
		}
	}
	read, err := t.convert(v)
	if err != nil {
		return v, t.refuse(v, err)
	}
	return read, nil
}

func (t Target) convert(v api.Value) (api.Value, error) {
	switch {
	case v.Kind == api.ValueNull:
		return v, nil
	case t.Type == api.ColumnTimestamp:
		return t.timestamp(v)
	case v.Kind == api.ValueTimestamp && (t.Type != "" || t.Extracted):
		return v, errors.New("it is a timestamp")
	}
	switch spelling := Spelling(v); t.Type {
	case api.ColumnBytes:
		return api.BytesValue([]byte(spelling)), nil
	case api.ColumnString:
		return text(spelling)
	case api.ColumnInteger, api.ColumnDecimal:
		n, err := ParseNumber(strings.TrimSpace(spelling))
		return n.Value(), err
	case api.ColumnBoolean:
		if !strings.EqualFold(spelling, "true") && !strings.EqualFold(spelling, "false") {
			return v, errors.New("it is neither true nor false")
		}
		return api.BoolValue(strings.EqualFold(spelling, "true")), nil
	default:
		return v, nil
	}
}

// timestamp reads a number as a record's would be, or as nanoseconds if that gives no time. No record fills a manual
// store's column, to which an integer is always nanoseconds.
func (t Target) timestamp(v api.Value) (api.Value, error) {
	at, err := TimeOf(v, time.UTC)
	n, notNumber := ParseNumber(Spelling(v))
	const year = 9999 // which would more likely be meant than the first microseconds of 1970
	isYear := v.Kind != api.ValueInt && n.Sign() > 0 && n.Cmp(Int(year)) <= 0
	if notNumber == nil && !isYear && (err != nil || v.Kind == api.ValueInt && !t.Extracted) {
		if exact, ok := FromNanos(n); ok {
			return api.TimestampValue(exact), nil
		}
	}
	return api.TimestampValue(at), err
}

// Holds names the Target's type in a message.
func (t Target) Holds() string {
	switch t.Type {
	case "":
		return "JSON's text, numbers and booleans"
	case api.ColumnString:
		return "text"
	case api.ColumnInteger, api.ColumnDecimal:
		return "numbers"
	case api.ColumnBytes:
		return "bytes"
	default:
		return string(t.Type) + "s"
	}
}

func (t Target) refuse(v api.Value, why error) error {
	remedy := "look up a text, or define the field AS TIMESTAMP to compare times"
	switch {
	case t.Type == api.ColumnTimestamp:
		remedy = "write a time such as 2026-01-31T08:00:00Z or 2026-01-31, or nanoseconds since 1970"
	case t.Type == api.ColumnInteger || t.Type == api.ColumnDecimal:
		remedy = "write a number, such as 4.5"
	case t.Type == api.ColumnBoolean:
		remedy = "write true or false"
	case errors.Is(why, ErrNotText):
		remedy = "look up a text"
	}
	shown := fmt.Sprintf("%.80s", v)
	return api.Errorf(api.InvalidRequest, "%s holds %s, and cannot be compared with %s: %v",
		t.Name, t.Holds(), shown, why).WithRemedy("%s", remedy)
}

// Bounds reads the ends of a range, of which one may be nil. Untyped ends are numbers if both can be, and else text.
func (t Target) Bounds(lower, upper *api.Bound) (from, to *api.Bound, err error) {
	var readings [2][]api.Value
	asText := false
	for i, b := range []*api.Bound{lower, upper} {
		if b == nil {
			continue
		}
		if readings[i], err = t.Read(b.Value); err != nil {
			return nil, nil, err
		}
		asText = asText || readings[i][0].Kind == api.ValueText
	}
	chosen := func(b *api.Bound, values []api.Value) *api.Bound {
		switch {
		case b == nil:
			return nil
		case asText:
			return &api.Bound{Value: values[len(values)-1], Exclusive: b.Exclusive}
		}
		return &api.Bound{Value: values[0], Exclusive: b.Exclusive}
	}
	return chosen(lower, readings[0]), chosen(upper, readings[1]), nil
}

// MaxReadings bounds the tuples that one lookup may stand for.
const MaxReadings = 256

// ErrReadings refuses a lookup that stands for more than MaxReadings.
var ErrReadings error = api.Errorf(api.InvalidRequest, "too many of the values could be either a number or a text").
	WithRemedy("say which some of them are, or define their fields AS NUMBER or AS TEXT")

// Readings gives, in order, each tuple that the values stand for. Each is compared with the Target at its place, and
// any past the last with whatever was written.
func Readings(targets []Target, values []api.Value) ([][]api.Value, error) {
	tuples := [][]api.Value{nil}
	for i, v := range values {
		var target Target
		if i < len(targets) {
			target = targets[i]
		}
		readings, err := target.Read(v)
		if err != nil {
			return nil, err
		}
		if len(tuples)*len(readings) > MaxReadings {
			return nil, ErrReadings
		}
		var longer [][]api.Value
		for _, tuple := range tuples {
			for _, reading := range readings {
				longer = append(longer, append(tuple[:len(tuple):len(tuple)], reading))
			}
		}
		tuples = longer
	}
	return tuples, nil
}
