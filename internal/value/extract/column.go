package extract

import (
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// columnType is how the JSON of a column becomes a Value that sorts as it should.
type columnType struct {
	expects string
	// read takes only the spellings that rows are stored in.
	read func(gjson.Result) (api.Value, bool)
	// respell gives such a spelling of another one, or nothing. Unless it is loose, it keeps to the same JSON type.
	respell func(json gjson.Result, loose bool) string
}

var columnTypes = map[api.ColumnType]columnType{
	api.ColumnString:    {"a string", scalarOf(api.ValueText), respellString},
	api.ColumnInteger:   {"a whole number that fits in 64 bits", readInteger, respellInteger},
	api.ColumnBoolean:   {"true or false", scalarOf(api.ValueBool), respellBoolean},
	api.ColumnDecimal:   {`a number such as 19.99 or "19.99"`, readDecimal, respellDecimal},
	api.ColumnTimestamp: {`a time with its zone, such as "2026-01-31T08:00:00Z"`, readTimestamp, respellTimestamp},
	api.ColumnBytes:     {"a string of padded base64", readBytes, respellNothing},
	api.ColumnAny:       {"JSON in UTF-8, with numbers of up to 1,000 digits", readAny, respellNothing},
}

func scalarOf(kind api.ValueKind) func(gjson.Result) (api.Value, bool) {
	return func(json gjson.Result) (api.Value, bool) {
		v, err := scalar.FromJSON(json)
		return v, err == nil && v.Kind == kind
	}
}

// readAny gives null for an object or an array.
func readAny(json gjson.Result) (api.Value, bool) {
	v, err := scalar.FromJSON(json)
	return v, err == nil || json.Type == gjson.JSON
}

func readInteger(json gjson.Result) (api.Value, bool) {
	n, err := strconv.ParseInt(json.Raw, 10, 64)
	return api.IntValue(n), err == nil
}

func readTimestamp(json gjson.Result) (api.Value, bool) {
	t, err := time.Parse(time.RFC3339Nano, json.Str)
	year := t.UTC().Year()
	return api.TimestampValue(t), err == nil && year >= 0 && year <= 9999
}

func readBytes(json gjson.Result) (api.Value, bool) {
	data, err := base64.StdEncoding.DecodeString(json.Str)
	return api.BytesValue(data), err == nil && json.Type == gjson.String
}

var decimalPattern = regexp.MustCompile(`^(-?)([0-9]+)(?:\.([0-9]+))?(?:[eE]([-+]?[0-9]{1,6}))?$`)

// readDecimal gives the number's DecimalKey, of which the keys of stored rows are made.
func readDecimal(json gjson.Result) (api.Value, bool) {
	parts := decimalPattern.FindStringSubmatch(spelling(json))
	if parts == nil {
		return api.Value{}, false
	}
	sign, whole, fraction, power := parts[1], parts[2], parts[3], parts[4]
	exponent, _ := strconv.Atoi(power) // zero if there is none
	return api.BytesValue(scalar.DecimalKey(sign == "-", whole+fraction, exponent-len(fraction))), true
}

// spelling is a string's text, or any other JSON as it is written.
func spelling(json gjson.Result) string {
	if json.Type == gjson.String {
		return json.Str
	}
	return json.Raw
}

func respellNothing(gjson.Result, bool) string { return "" }

func respellString(json gjson.Result, loose bool) string {
	text, err := scalar.As(api.TextValue(spelling(json)), api.AsText, nil)
	if !loose || err != nil {
		return ""
	}
	return string(scalar.AppendJSON(nil, text))
}

func respellInteger(json gjson.Result, loose bool) string {
	n, err := scalar.NumberOf(api.TextValue(spelling(json)))
	whole, fits := n.Int64()
	if err != nil || !fits || !loose && json.Type != gjson.Number {
		return ""
	}
	return strconv.FormatInt(whole, 10)
}

func respellDecimal(json gjson.Result, _ bool) string {
	n, err := scalar.NumberOf(api.TextValue(json.Str))
	if err != nil {
		return ""
	}
	return `"` + n.String() + `"`
}

// booleanWords are PostgreSQL's.
var booleanWords = map[string]string{
	"true": "true", "t": "true", "yes": "true", "y": "true", "on": "true", "1": "true",
	"false": "false", "f": "false", "no": "false", "n": "false", "off": "false", "0": "false",
}

func respellBoolean(json gjson.Result, loose bool) string {
	if !loose {
		return ""
	}
	return booleanWords[strings.ToLower(strings.TrimSpace(spelling(json)))]
}

func respellTimestamp(json gjson.Result, loose bool) string {
	t, err := scalar.ParseTime(json.Str, nil)
	if err != nil && loose {
		t, err = scalar.TimeOf(api.TextValue(spelling(json)), time.UTC)
	}
	if err != nil {
		return ""
	}
	if _, offset := t.Zone(); offset%60 != 0 {
		t = t.UTC() // RFC 3339 has no seconds in an offset
	}
	return `"` + t.Format(time.RFC3339Nano) + `"`
}
