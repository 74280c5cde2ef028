package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/pkg/client"
)

// lineFormat says where in a line of JSON its key and event time are.
type lineFormat struct {
	keyField, timeField, timeUnit string
}

var timeUnits = map[string]time.Duration{
	"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond,
}

func (f lineFormat) check() error {
	if _, known := timeUnits[f.timeUnit]; f.timeUnit != "" && (!known || f.timeField == "") {
		return errors.New("--time-unit goes with --time-field, and is one of s, ms, us and ns")
	}
	return nil
}

// message makes a line the payload, exactly as it is.
func (f lineFormat) message(line []byte, m client.Message) (client.Message, error) {
	m.Payload = line
	if f.keyField == "" && f.timeField == "" {
		return m, nil
	}
	// The standard validator bounds nesting, which gjson's does not.
	if !json.Valid(line) {
		return m, fmt.Errorf(
			"%.60q is not JSON; --key-field and --time-field need one whole JSON object on each line", line)
	}
	if f.keyField != "" {
		key, err := field(line, f.keyField)
		if err != nil {
			return m, err
		}
		m.Key = []byte(key)
	}
	if f.timeField != "" {
		text, err := field(line, f.timeField)
		if err != nil {
			return m, err
		}
		m.EventTime, err = f.parseTime(strings.TrimSpace(text))
		if err != nil {
			return m, fmt.Errorf("the field %q holds %.60q, %w", f.timeField, text, err)
		}
	}
	return m, nil
}

// field finds a string, number or boolean by a dotted path. A number is given as
// it was written, so a long id loses no digits.
func field(line []byte, path string) (string, error) {
	parts := strings.Split(strings.TrimPrefix(path, "$."), ".")
	for i, part := range parts {
		parts[i] = gjson.Escape(part)
	}
	value := gjson.GetBytes(line, strings.Join(parts, "."))
	switch {
	case !value.Exists():
		return "", fmt.Errorf("there is no field %q; add it, or name another", path)
	case value.Type == gjson.Null || value.Type == gjson.JSON || value.Type == gjson.String && value.Str == "":
		return "", fmt.Errorf("the field %q holds %.60s; it must be a number or text that is not empty",
			path, value.Raw)
	case value.Type == gjson.String:
		return value.Str, nil
	default:
		return value.Raw, nil
	}
}

var decimal = regexp.MustCompile(`^-?\d{1,20}(\.\d{1,20})?([eE][-+]?\d{1,2})?$`)

func (f lineFormat) parseTime(text string) (time.Time, error) {
	if decimal.MatchString(text) {
		number, _ := new(big.Rat).SetString(text)
		return f.sinceEpoch(number)
	}
	if t, ok := parseZoned(text); ok {
		return t, nil
	}
	return time.Time{}, errors.New(
		"which is not a time with a zone; write it as 2026-01-31T09:30:00Z, or as a number since 1970")
}

// sinceEpoch reads a number exactly. The units are a thousand apart and the years
// from 1973 to 2262 span less than that, so at most one unit fits them.
func (f lineFormat) sinceEpoch(number *big.Rat) (time.Time, error) {
	const year1973 = 1e17
	for name, unit := range timeUnits {
		scaled := new(big.Rat).Mul(number, big.NewRat(int64(unit), 1))
		nanos := new(big.Int).Quo(scaled.Num(), scaled.Denom())
		if nanos.IsInt64() && (name == f.timeUnit || f.timeUnit == "" && nanos.Int64() >= year1973) {
			return time.Unix(0, nanos.Int64()), nil
		}
	}
	if f.timeUnit != "" {
		return time.Time{}, fmt.Errorf("which in %s is outside the years 1678 to 2262; check --time-unit", f.timeUnit)
	}
	return time.Time{}, errors.New("whose unit is not clear; say it with --time-unit s, ms, us or ns")
}
