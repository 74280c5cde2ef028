package expr

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

// freeDigits are as many as a number has without costing more than its operation does.
const freeDigits = 18

func isNumber(v ref.Val) bool {
	switch v.(type) {
	case types.Int, numeral, decimal:
		return true
	}
	return false
}

// writtenNumber is the value of a number in JSON.
func writtenNumber(text string) ref.Val {
	if !strings.ContainsAny(text, ".eE") && text != "-0" {
		if i, err := strconv.ParseInt(text, 10, 64); err == nil {
			return types.Int(i)
		}
	}
	return numeral{text: text}
}

func numberValue(n scalar.Number) ref.Val {
	if n.Decimals() == 0 {
		if i, ok := n.Int64(); ok {
			return types.Int(i)
		}
	}
	return decimal{n: n}
}

func (s *Scope) spendOn(n scalar.Number) { s.spend(max(n.Digits()-freeDigits, 0), perByteMade) }

// computed is the value of an operation's result.
func (s *Scope) computed(n scalar.Number, err error) (ref.Val, error) {
	if err != nil {
		return nil, err
	}
	s.spendOn(n)
	return numberValue(n), nil
}

func (s *Scope) number(v ref.Val) (scalar.Number, error) {
	switch v := v.(type) {
	case types.Int:
		return scalar.Int(int64(v)), nil
	case decimal:
		s.spendOn(v.n)
		return v.n, nil
	case numeral:
		return s.parseNumber(v.text)
	}
	return scalar.Number{}, mismatch("a function of numbers", v)
}

func (s *Scope) parseNumber(text string) (scalar.Number, error) {
	s.spend(min(max(len(text)-freeDigits, 0), 2*scalar.MaxDigits), perByteMade)
	return scalar.ParseNumber(text)
}

func (s *Scope) numbers(a, b ref.Val) (m, n scalar.Number, _ error) {
	m, aErr := s.number(a)
	n, bErr := s.number(b)
	return m, n, cmp.Or(aErr, bErr)
}

// integer reads a number where only a whole one will do, however it is written.
func (s *Scope) integer(v ref.Val) (int64, error) {
	n, err := s.number(v)
	if err != nil {
		return 0, err
	}
	i, ok := n.Int64()
	if !ok {
		return 0, fmt.Errorf("%.40s is not a whole number of 64 bits; round it, as with int()", n)
	}
	return i, nil
}

// toNumber is number() and double().
func toNumber(s *Scope, args []ref.Val) (ref.Val, error) {
	switch v := args[0].(type) {
	case types.Int, numeral, decimal:
		return v, nil
	case types.String:
		s.spend(len(v), perByteRead)
		text := strings.TrimSpace(string(v))
		if text == "" { // as for a field AS NUMBER
			return null, nil
		}
		return s.computed(s.parseNumber(text))
	}
	return nil, mismatch("a conversion to a number", args...)
}

// toInt drops a fraction.
func toInt(s *Scope, args []ref.Val) (ref.Val, error) {
	switch v := args[0].(type) {
	case types.Timestamp:
		return types.Int(v.Unix()), nil
	case types.Duration:
		return types.Int(v.Duration), nil
	}
	value, err := toNumber(s, args)
	if err != nil || isNull(value) {
		return value, err
	}
	return rounding(scalar.TowardZero)(s, []ref.Val{value})
}

func toUint(s *Scope, args []ref.Val) (ref.Val, error) {
	value, err := toInt(s, args)
	if err != nil || isNull(value) {
		return value, err
	}
	if order, err := s.order(value, types.IntZero); err != nil || order < 0 {
		return nil, cmp.Or(err, errors.New("uint() does not take a negative number; use int()"))
	}
	return value, nil
}

// rounding makes math.round and its relatives, whose second argument is how many decimals they keep.
func rounding(how scalar.Rounding) function {
	return func(s *Scope, args []ref.Val) (ref.Val, error) {
		n, err := s.number(args[0])
		var decimals int64
		if err == nil && len(args) > 1 {
			decimals, err = s.integer(args[1])
		}
		if err != nil {
			return nil, err
		}
		return s.computed(n.Round(int(decimals), how))
	}
}

// ofNumber makes a function of one number.
func ofNumber(compute func(scalar.Number) (scalar.Number, error)) function {
	return func(s *Scope, args []ref.Val) (ref.Val, error) {
		n, err := s.number(args[0])
		if err != nil {
			return nil, err
		}
		return s.computed(compute(n))
	}
}

func negative(n scalar.Number) (scalar.Number, error) { return n.Neg(), nil }
func sign(n scalar.Number) (scalar.Number, error)     { return scalar.Int(int64(n.Sign())), nil }

func absolute(n scalar.Number) (scalar.Number, error) {
	if n.Sign() < 0 {
		return n.Neg(), nil
	}
	return n, nil
}

// squareRoot has the 16 or so digits of a float64.
func squareRoot(n scalar.Number) (scalar.Number, error) {
	f := n.Float64()
	if f < 0 || math.IsInf(f, 0) {
		return n, errors.New("math.sqrt takes numbers from 0 to 1e308")
	}
	return scalar.Float(math.Sqrt(f))
}

// always makes a test that has one answer for every number, since none is infinite or NaN.
func always(answer types.Bool) function {
	return func(s *Scope, args []ref.Val) (ref.Val, error) {
		_, err := s.number(args[0])
		return answer, err
	}
}

// typeOf is type(). A number is a double if it is written with decimals, and otherwise an int.
func typeOf(s *Scope, args []ref.Val) (ref.Val, error) {
	if isNumber(args[0]) {
		if n, err := s.number(args[0]); err == nil && n.Decimals() == 0 {
			return types.IntType, nil
		}
		return types.DoubleType, nil
	}
	named, ok := args[0].Type().(ref.Val)
	if !ok {
		return nil, mismatch("type()", args...)
	}
	return named, nil
}
