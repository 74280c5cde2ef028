package expr

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

// binaryOperators never see null.
var binaryOperators = map[string]operator{
	operators.Less:          comparison(func(order int) bool { return order < 0 }),
	operators.LessEquals:    comparison(func(order int) bool { return order <= 0 }),
	operators.Greater:       comparison(func(order int) bool { return order > 0 }),
	operators.GreaterEquals: comparison(func(order int) bool { return order >= 0 }),
	operators.Add:           arithmetic("+", scalar.Number.Add, addOthers),
	operators.Subtract:      arithmetic("-", scalar.Number.Sub, subtractTimes),
	operators.Multiply:      arithmetic("*", scalar.Number.Mul, multiplyDuration),
	operators.Divide:        arithmetic("/", scalar.Number.Quo, divideDuration),
	operators.Modulo:        arithmetic("%", scalar.Number.Rem, nil),
	"div":                   arithmetic("div()", scalar.Number.WholeQuo, nil),
}

// errOtherTypes says that an operator has no meaning for its operands.
var errOtherTypes = errors.New("other types")

type operation func(a, b scalar.Number) (scalar.Number, error)

// arithmetic makes an operator of an operation on two numbers, and of what it does with other types, if anything.
func arithmetic(symbol string, compute operation, others operator) operator {
	return func(s *Scope, a, b ref.Val) (ref.Val, error) {
		if isNumber(a) && isNumber(b) {
			m, n, err := s.numbers(a, b)
			if err != nil {
				return nil, err
			}
			return s.computed(compute(m, n))
		}
		if others != nil {
			if value, err := others(s, a, b); !errors.Is(err, errOtherTypes) {
				return value, err
			}
		}
		return nil, mismatch(symbol, a, b)
	}
}

func isTime(v ref.Val) bool { return v.Type() == types.TimestampType || v.Type() == types.DurationType }

func addOthers(s *Scope, a, b ref.Val) (ref.Val, error) {
	x, aIsList := a.(*list)
	if y, bIsList := b.(*list); aIsList && bIsList {
		s.spend(len(s.items(x))+len(s.items(y)), perSlot)
		return &list{items: slices.Concat(x.items, y.items)}, nil
	}
	if adder, ok := a.(traits.Adder); ok && (a.Type() == b.Type() || isTime(a) && isTime(b)) {
		s.spend(sizeInBytes(a)+sizeInBytes(b), perByteMade)
		return s.fromLibrary(adder.Add(b))
	}
	return nil, errOtherTypes
}

func subtractTimes(s *Scope, a, b ref.Val) (ref.Val, error) {
	if subtractor, ok := a.(traits.Subtractor); ok && isTime(a) && isTime(b) {
		return s.fromLibrary(subtractor.Subtract(b))
	}
	return nil, errOtherTypes
}

func multiplyDuration(s *Scope, a, b ref.Val) (ref.Val, error) {
	if isNumber(a) {
		a, b = b, a
	}
	return s.scaleDuration(a, b, scalar.Number.Mul)
}

func divideDuration(s *Scope, a, b ref.Val) (ref.Val, error) {
	x, aIsDuration := a.(types.Duration)
	if y, bIsDuration := b.(types.Duration); aIsDuration && bIsDuration {
		return s.computed(scalar.Int(x.Nanoseconds()).Quo(scalar.Int(y.Nanoseconds())))
	}
	return s.scaleDuration(a, b, scalar.Number.Quo)
}

// scaleDuration rounds to a nanosecond.
func (s *Scope) scaleDuration(duration, by ref.Val, compute operation) (ref.Val, error) {
	d, ok := duration.(types.Duration)
	if !ok || !isNumber(by) {
		return nil, errOtherTypes
	}
	factor, factorErr := s.number(by)
	exact, computeErr := compute(scalar.Int(d.Nanoseconds()), factor)
	whole, roundErr := exact.Round(0, scalar.Nearest)
	if err := cmp.Or(factorErr, computeErr, roundErr); err != nil {
		return nil, err
	}
	nanos, ok := whole.Int64()
	if !ok {
		return nil, errors.New("a duration is over 292 years")
	}
	return types.Duration{Duration: time.Duration(nanos)}, nil
}

func negate(s *Scope, args []ref.Val) (ref.Val, error) {
	if d, ok := args[0].(types.Duration); ok {
		return s.fromLibrary(d.Negate())
	}
	return ofNumber(negative)(s, args)
}
