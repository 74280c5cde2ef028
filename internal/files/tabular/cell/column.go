package cell

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

// Type is what a column's cells become. The empty one is not yet decided.
type Type string

// The Types.
const (
	Text      Type = "text"
	Number    Type = "number"
	Integer   Type = "integer"
	Boolean   Type = "boolean"
	Timestamp Type = "timestamp"
	JSON      Type = "json"
	// Skip leaves the column out.
	Skip Type = "skip"
)

// types has the names of a table's types too.
var types = map[string]Type{
	"text": Text, "string": Text, "bytes": Text,
	"number": Number, "decimal": Number, "integer": Integer, "int": Integer,
	"boolean": Boolean, "bool": Boolean, "timestamp": Timestamp, "json": JSON, "skip": Skip,
}

// TypeNamed is empty if there is no such Type.
func TypeNamed(name string) Type { return types[strings.ToLower(strings.TrimSpace(name))] }

// IsNumeric reports whether a Type's cells are numbers.
func (t Type) IsNumeric() bool { return t == Number || t == Integer }

// Column turns cells into JSON.
type Column struct {
	Name string
	Type Type
	// Mark is for numbers, and Clock for timestamps.
	Mark  Mark
	Clock Clock
}

var truths = map[string]bool{
	"true": true, "t": true, "yes": true, "y": true, "on": true, "1": true,
	"false": false, "f": false, "no": false, "n": false, "off": false, "0": false,
}

// Append writes a cell as JSON. An empty one is null.
func (c *Column) Append(to []byte, text string, place tabular.Place) ([]byte, error) {
	if c.Type != Text {
		text = strings.TrimSpace(text)
	}
	if text == "" {
		return append(to, "null"...), nil
	}
	switch c.Type {
	case Number, Integer:
		return c.appendNumber(to, text)
	case Boolean:
		value, known := truths[strings.ToLower(text)]
		if !known {
			return to, fmt.Errorf("%.60q is neither true nor false", text)
		}
		return strconv.AppendBool(to, value), nil
	case Timestamp:
		t, err := c.Clock.Read(text, place)
		if _, offset := t.Zone(); offset%60 != 0 {
			t = t.UTC() // RFC 3339 has no seconds in an offset, as zones had long ago
		}
		return append(t.AppendFormat(append(to, '"'), time.RFC3339Nano), '"'), err
	case JSON:
		buffer := bytes.NewBuffer(to)
		if err := json.Compact(buffer, []byte(text)); err != nil {
			return to, fmt.Errorf("%.60q is not JSON: %w", text, err)
		}
		return buffer.Bytes(), nil
	default:
		return tabular.AppendText(to, text), nil
	}
}

func (c *Column) appendNumber(to []byte, text string) ([]byte, error) {
	start := len(to)
	mark := cmp.Or(c.Mark, Point)
	to, ok := appendNumber(to, text, mark, true)
	if !ok {
		bare, _ := cutCurrency(text)
		to, ok = appendNumber(to, bare, mark, true)
	}
	if !ok && IsNumber(text) {
		return to, fmt.Errorf("%.60q is not a number where the decimal mark is %q; see --decimal", text, mark)
	}
	if !ok {
		return to, fmt.Errorf("%.60q is not a number; if it stands for no value, add --null %.60q", text, text)
	}
	if c.Type == Number {
		return to, nil
	}
	if err := CheckUnrounded(text); err != nil {
		return to, err
	}
	n, err := scalar.ParseNumber(string(to[start:]))
	whole, fits := n.Int64()
	if err != nil || !fits {
		return to, fmt.Errorf("%.60q is not a whole number that fits in 64 bits", text)
	}
	return strconv.AppendInt(to[:start], whole, 10), nil
}
