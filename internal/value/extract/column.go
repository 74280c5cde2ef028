package extract

import (
	"encoding/base64"
	"encoding/binary"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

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
	api.ColumnTimestamp: {`a time from 1678 to 2261 such as "2026-01-31T08:00:00Z"`, readTimestamp},
	api.ColumnBytes:     {"a string of padded base64", readBytes},
}

func scalarOf(kind api.ValueKind) func(gjson.Result) (api.Value, bool) {
	return func(json gjson.Result) (api.Value, bool) {
		v := scalar(json)
		return v, v.Kind == kind
	}
}

func readTimestamp(json gjson.Result) (api.Value, bool) {
	t, err := time.Parse(time.RFC3339Nano, json.Str)
	return api.IntValue(t.UnixNano()), err == nil && api.NanosOf(t).Time().Equal(t)
}

func readBytes(json gjson.Result) (api.Value, bool) {
	data, err := base64.StdEncoding.DecodeString(json.Str)
	return api.BytesValue(data), err == nil && json.Type == gjson.String
}

var decimalPattern = regexp.MustCompile(`^(-?)([0-9]+)(?:\.([0-9]+))?(?:[eE]([-+]?[0-9]{1,6}))?$`)

// readDecimal gives bytes that sort as the numbers do, and are the same for 1.50 and
// 1.5: the sign, the place of the first digit and the digits, inverted if negative.
func readDecimal(json gjson.Result) (api.Value, bool) {
	text := json.Str
	if json.Type == gjson.Number {
		text = json.Raw
	}
	parts := decimalPattern.FindStringSubmatch(text)
	if parts == nil {
		return api.Value{}, false
	}
	const negative, zero, positive = 1, 2, 3
	sign, whole, fraction, power := parts[1], parts[2], parts[3], parts[4]
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return api.BytesValue([]byte{zero}), true
	}
	exponent, _ := strconv.Atoi(power) // zero if there is none
	place := len(digits) - len(fraction) + exponent
	encoded := binary.BigEndian.AppendUint32([]byte{positive}, uint32(place)+1<<31)
	encoded = append(append(encoded, strings.TrimRight(digits, "0")...), ' ')
	if sign == "-" {
		for i := range encoded {
			encoded[i] = ^encoded[i]
		}
		encoded[0] = negative
	}
	return api.BytesValue(encoded), true
}
