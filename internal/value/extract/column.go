package extract

import (
	"encoding/base64"
	"regexp"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// columnType is how the JSON of a column becomes a Value that sorts as it should.
type columnType struct {
	expects string
	read    func(gjson.Result) (api.Value, bool)
}

var columnTypes = map[api.ColumnType]columnType{
	api.ColumnString:    {"a string", scalarOf(api.ValueText)},
	api.ColumnInteger:   {"a whole number that fits in 64 bits", scalarOf(api.ValueInt)},
	api.ColumnBoolean:   {"true or false", scalarOf(api.ValueBool)},
	api.ColumnDecimal:   {`a number such as 19.99 or "19.99"`, readDecimal},
	api.ColumnTimestamp: {`a time with its zone, such as "2026-01-31T08:00:00Z"`, readTimestamp},
	api.ColumnBytes:     {"a string of padded base64", readBytes},
}

func scalarOf(kind api.ValueKind) func(gjson.Result) (api.Value, bool) {
	return func(json gjson.Result) (api.Value, bool) {
		v, err := scalar.FromJSON(json)
		return v, err == nil && v.Kind == kind
	}
}

func readTimestamp(json gjson.Result) (api.Value, bool) {
	t, err := scalar.ParseTime(json.Str, nil)
	return api.TimestampValue(t), err == nil
}

func readBytes(json gjson.Result) (api.Value, bool) {
	data, err := base64.StdEncoding.DecodeString(json.Str)
	return api.BytesValue(data), err == nil && json.Type == gjson.String
}

var decimalPattern = regexp.MustCompile(`^(-?)([0-9]+)(?:\.([0-9]+))?(?:[eE]([-+]?[0-9]{1,6}))?$`)

// readDecimal gives the number's DecimalKey, of which the keys of stored rows are made.
func readDecimal(json gjson.Result) (api.Value, bool) {
	text := json.Str
	if json.Type == gjson.Number {
		text = json.Raw
	}
	parts := decimalPattern.FindStringSubmatch(text)
	if parts == nil {
		return api.Value{}, false
	}
	sign, whole, fraction, power := parts[1], parts[2], parts[3], parts[4]
	exponent, _ := strconv.Atoi(power) // zero if there is none
	return api.BytesValue(scalar.DecimalKey(sign == "-", whole+fraction, exponent-len(fraction))), true
}
