package schema

import (
	"encoding/json"
	"errors"
	"math/big"
	"strings"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

func typeOf(value any) string {
	switch value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case json.Number:
		return "number"
	case bool:
		return "boolean"
	}
	return "null"
}

func allows(types jsonschema.Types, name string) bool {
	with := types
	with.Add(name)
	return with == types
}

// anyValue applies the keywords that hold for a value of any type.
func (e *evaluator) anyValue(s *jsonschema.Schema, value any) *violation {
	if s.Types != nil && !allows(*s.Types, typeOf(value)) {
		n, isNumber := value.(json.Number)
		if !isNumber || !allows(*s.Types, "integer") || !e.isPlainInteger(n) && !e.exact(n).IsInt() {
			return violated(&kind.Type{Got: typeOf(value), Want: s.Types.ToStrings()})
		}
	}
	if s.Const != nil && !e.equal(value, *s.Const) {
		return violated(&kind.Const{Got: value, Want: *s.Const})
	}
	if s.Enum != nil && !e.isAmong(s.Enum.Values, value) {
		return violated(&kind.Enum{Got: value, Want: s.Enum.Values})
	}
	return nil
}

func (e *evaluator) text(s *jsonschema.Schema, text string) *violation {
	if s.MinLength != nil || s.MaxLength != nil {
		e.spend(len(text) / 4)
		switch length := utf8.RuneCountInString(text); {
		case s.MinLength != nil && length < *s.MinLength:
			return violated(&kind.MinLength{Got: length, Want: *s.MinLength})
		case s.MaxLength != nil && length > *s.MaxLength:
			return violated(&kind.MaxLength{Got: length, Want: *s.MaxLength})
		}
	}
	if s.Pattern != nil && !e.match(s.Pattern, text) {
		return violated(&kind.Pattern{Got: text, Want: s.Pattern.String()})
	}
	if s.Format != nil {
		if err := e.format(s.Format, text); err != nil {
			return violated(&kind.Format{Got: text, Want: s.Format.Name, Err: err})
		}
	}
	return nil
}

// match is charged for a quarter of the worst case, since it is rare for most of a pattern to be in play at once.
func (e *evaluator) match(re jsonschema.Regexp, text string) bool {
	return e.spend(schemaSteps+re.(*pattern).width*(len(text)+1)/4) && re.MatchString(text)
}

func (e *evaluator) format(format *jsonschema.Format, text string) error {
	if format.Name != "regex" {
		if !e.spend(4 * (len(text) + schemaSteps)) {
			return errTooCostly
		}
		return format.Validate(text)
	}
	// The library would compile the text, where parsing it is enough. That alone takes much memory for each byte.
	const shortBytes = 4 << 10
	if !e.spend(2*byteSteps*max(len(text)-shortBytes, 0)) || !e.spend(100*parsingSize(text)) {
		return errTooCostly
	}
	if _, err := parsePattern(text); !errors.Is(err, errUnsupported) {
		return err
	}
	return nil
}

func (e *evaluator) number(s *jsonschema.Schema, text json.Number) *violation {
	unbounded := s.Minimum == nil && s.Maximum == nil && s.ExclusiveMinimum == nil && s.ExclusiveMaximum == nil
	if unbounded && s.MultipleOf == nil {
		return nil
	}
	n := e.exact(text)
	given := func(bound *big.Rat) bool { return bound != nil && e.spend(arithmeticSteps(bound)) }
	switch {
	case given(s.Minimum) && n.Cmp(s.Minimum) < 0:
		return violated(&kind.Minimum{Got: n, Want: s.Minimum})
	case given(s.Maximum) && n.Cmp(s.Maximum) > 0:
		return violated(&kind.Maximum{Got: n, Want: s.Maximum})
	case given(s.ExclusiveMinimum) && n.Cmp(s.ExclusiveMinimum) <= 0:
		return violated(&kind.ExclusiveMinimum{Got: n, Want: s.ExclusiveMinimum})
	case given(s.ExclusiveMaximum) && n.Cmp(s.ExclusiveMaximum) >= 0:
		return violated(&kind.ExclusiveMaximum{Got: n, Want: s.ExclusiveMaximum})
	case given(s.MultipleOf) && !new(big.Rat).Quo(n, s.MultipleOf).IsInt():
		return violated(&kind.MultipleOf{Got: n, Want: s.MultipleOf})
	}
	return nil
}

// isPlainInteger reports whether a number is written in the one way that has no point, exponent or signed zero.
func (e *evaluator) isPlainInteger(n json.Number) bool {
	e.spend(len(n) / 8)
	return !strings.ContainsAny(string(n), ".eE") && n != "-0"
}

// exact works out a number that has passed checkNumbers.
func (e *evaluator) exact(text json.Number) *big.Rat {
	n, _ := new(big.Rat).SetString(string(text))
	e.spend(2*arithmeticSteps(n) + len(text))
	return n
}

func arithmeticSteps(n *big.Rat) int { return 16 + (n.Num().BitLen()+n.Denom().BitLen())/4 }
