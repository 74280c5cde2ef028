package expr

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/whitewater-go/whitewater/internal/value/jsonsize"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

// toString is string(). A number keeps its digits.
func toString(s *Scope, args []ref.Val) (ref.Val, error) {
	switch v := args[0].(type) {
	case types.String:
		return v, nil
	case *list, *object:
		return nil, fmt.Errorf("string() does not take a %s; use json.encode()", typeName(v))
	}
	spelled, err := encoder{Scope: s}.spell(args[0])
	s.spend(len(spelled), perByteMade)
	if err == nil && !utf8.Valid(spelled) {
		return nil, errors.New("string() does not take bytes that are not UTF-8 text; use base64.encode()")
	}
	return types.String(spelled), err
}

// toBytes is bytes(), which gives back just what a key or a metadata value holds, text or not.
func toBytes(s *Scope, args []ref.Val) (ref.Val, error) {
	switch v := args[0].(type) {
	case types.Bytes:
		return v, nil
	case types.String:
		s.spend(len(v), perByteMade)
		return types.Bytes(v), nil
	}
	return nil, mismatch("bytes()", args...)
}

// textTest makes a test of two strings' bytes. scans says that it may read all of the first.
func textTest(name string, test func(text, part string) bool, scans bool) function {
	return func(s *Scope, args []ref.Val) (ref.Val, error) {
		text, isText := args[0].(types.String)
		part, partIsText := args[1].(types.String)
		if !isText || !partIsText {
			return nil, mismatch(name, args...)
		}
		s.spend(len(part), perByteRead)
		if scans {
			s.spend(len(text), perByteRead)
		}
		return types.Bool(test(string(text), string(part))), nil
	}
}

// pattern is a compiled regular expression.
type pattern struct {
	opaque
	*regexp.Regexp
	instructions int
}

func (pattern) Type() ref.Type { return types.StringType }

// maxPatternBytes bounds a pattern from a record, whose cost is known only once it is compiled.
const maxPatternBytes = 4096

func toPattern(s *Scope, args []ref.Val) (ref.Val, error) {
	text, ok := args[0].(types.String)
	if !ok || len(text) > maxPatternBytes {
		return nil, fmt.Errorf("a pattern is a string of at most %d bytes", maxPatternBytes)
	}
	s.spend(len(text), perStep)
	instructions, err := types.RegexProgramSize(string(text))
	if err != nil {
		return nil, fmt.Errorf("%.200s", err.Error())
	}
	s.spend(instructions, perStep)
	compiled, err := regexp.Compile(string(text))
	return pattern{Regexp: compiled, instructions: instructions}, err
}

func matches(s *Scope, args []ref.Val) (ref.Val, error) {
	text, isText := args[0].(types.String)
	p, isPattern := args[1].(pattern)
	if !isText || !isPattern {
		return nil, mismatch("matches()", args...)
	}
	s.spend((1+len(text))*p.instructions, perMatchStep)
	return types.Bool(p.MatchString(string(text))), nil
}

func encodeJSON(s *Scope, args []ref.Val) (ref.Val, error) {
	text, err := encoder{Scope: s, maxBytes: s.affordable(perByteMade)}.append(nil, args[0])
	switch {
	case errors.Is(err, errTooLarge):
		panic(stop{errTooCostly})
	case err != nil:
		panic(stop{err}) // its work is not paid for, so a loop must not repeat it
	}
	s.spend(len(text), perByteMade)
	return types.String(text), nil
}

// parseJSON is json.parse(), which in CEL gives an optional.
func parseJSON(s *Scope, args []ref.Val) (ref.Val, error) {
	text, ok := args[0].(types.String)
	if !ok {
		return nil, fmt.Errorf("json.parse() takes a string, not a %s", typeName(args[0]))
	}
	s.spend(len(text), perByteMade)
	data := []byte(text)
	s.spend(jsonsize.DecodedBytes(data)/jsonsize.ValueBytes, perStep)
	if value := s.decode(data); value != nil {
		return wrap(value), nil
	}
	return types.OptionalNone, nil
}

// formatter is format(). It writes numbers itself, exactly, and leaves every other clause to the library.
type formatter struct{ library function }

// clausePattern has the precision and the verb as its groups.
var clausePattern = regexp.MustCompile(`(?s)%(?:\.(\d*))?(.?)`)

func (f formatter) format(s *Scope, args []ref.Val) (ref.Val, error) {
	layout, isText := args[0].(types.String)
	values, err := s.itemsOf(args[1])
	if !isText || err != nil {
		return nil, mismatch("format()", args...)
	}
	s.spend(len(layout), perByteMade)
	var made strings.Builder
	for rest := string(layout); ; {
		at := clausePattern.FindStringIndex(rest)
		if at == nil {
			return types.String(made.String() + rest), nil
		}
		made.WriteString(rest[:at[0]])
		clause := rest[at[0]:at[1]]
		rest = rest[at[1]:]
		s.spend(1, perStep)
		switch {
		case clause == "%%":
			made.WriteByte('%')
			continue
		case len(values) == 0:
			return nil, errors.New("format() has more clauses than values")
		case isNull(values[0]) && clause != "%s":
			return null, nil
		}
		text, err := f.clause(s, clause, values[0])
		if err != nil {
			return nil, err
		}
		s.spend(len(text), perByteMade)
		made.WriteString(text)
		values = values[1:]
	}
}

func (f formatter) clause(s *Scope, clause string, value ref.Val) (string, error) {
	parts := clausePattern.FindStringSubmatch(clause)
	precision, verb := parts[1], parts[2]
	_, isList := value.(*list)
	_, isObject := value.(*object)
	switch {
	case (isList || isObject) && verb == "s":
		text, err := encodeJSON(s, []ref.Val{value})
		return fmt.Sprint(text), err
	case !isNumber(value):
	case verb == "s" || verb == "d":
		text, err := encoder{Scope: s, canonical: verb == "d"}.spell(value)
		return string(text), err
	case verb == "f":
		const usualPrecision = "6"
		decimals, precisionErr := strconv.Atoi(cmp.Or(precision, usualPrecision))
		n, numberErr := s.number(value)
		rounded, roundErr := n.Round(decimals, scalar.Nearest)
		return rounded.String(), cmp.Or(precisionErr, numberErr, roundErr)
	case verb == "e":
		n, err := s.number(value)
		if err != nil {
			return "", err
		}
		value = types.Double(n.Float64())
	}
	value, err := s.toLibrary(value)
	if err != nil {
		return "", err
	}
	text, err := f.library(s, []ref.Val{types.String(clause), &list{items: []ref.Val{value}}})
	return fmt.Sprint(text), err
}
