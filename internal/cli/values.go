package cli

import (
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	valueHelp = `A value is a number, true, false or null if it reads as one, and else text.
` + prefixHelp
	lookupHelp = `A value is read as the type of its field: text, bytes, a number or a time. Where the
field has none, 10115 finds both the number and the text. null finds what is missing.
` + prefixHelp
	prefixHelp = "Put text:, number:, timestamp:, bytes: or base64: before it to say otherwise."
)

// parseLookup reads a value to look up. It is untyped unless it says its type, or is null.
func parseLookup(text string) (api.Value, error) {
	kind, rest, _ := strings.Cut(text, ":")
	switch {
	case text == "null":
		return api.Value{}, nil
	case kind == text: // it has no colon
	case kind == "text":
		return api.TextValue(rest), nil
	case kind == "bytes":
		return api.BytesValue([]byte(rest)), nil
	case kind == "number":
		n, err := scalar.ParseNumber(rest)
		return n.Value(), err
	case kind == "timestamp":
		t, err := scalar.ParseTime(rest, nil)
		return api.TimestampValue(t), err
	case kind == "base64":
		data, err := base64.StdEncoding.DecodeString(rest)
		if err != nil {
			err = fmt.Errorf("%q is not padded base64", rest)
		}
		return api.BytesValue(data), err
	}
	if !utf8.ValidString(text) { // which JSON could not carry
		return api.BytesValue([]byte(text)), nil
	}
	return api.UntypedValue(text), nil
}

// parseValue reads a value to store. It is a number only if it is written as that number would be, so that 0150 stays a
// postcode and 1e5 a name.
func parseValue(text string) (api.Value, error) {
	v, err := parseLookup(text)
	n, notNumber := scalar.ParseNumber(text)
	switch {
	case v.Kind != api.ValueUntyped:
		return v, err
	case text == "true" || text == "false":
		return api.BoolValue(text == "true"), nil
	case notNumber == nil && n.String() == text:
		return n.Value(), nil
	}
	return api.TextValue(text), nil
}

func parseLookups(texts []string) (values []api.Value, _ error) {
	for _, text := range texts {
		value, err := parseLookup(text)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// parseBound is nil if the flag was not given.
func parseBound(cmd *cobra.Command, flag string) (*api.Bound, error) {
	if !cmd.Flag(flag).Changed {
		return nil, nil
	}
	value, err := parseLookup(cmd.Flag(flag).Value.String())
	return &api.Bound{Value: value}, flagError(flag, err)
}
