package expr

import (
	"cmp"
	"fmt"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// holds reports whether a condition is true. Null is not.
func holds(_ *Scope, condition ref.Val) (bool, error) {
	is, ok := condition.(types.Bool)
	if !ok && !isNull(condition) {
		return false, fmt.Errorf("a condition is a %s, neither true nor false", typeName(condition))
	}
	return bool(is), nil
}

func not(s *Scope, args []ref.Val) (ref.Val, error) {
	is, err := holds(s, args[0])
	return types.Bool(!is), err
}

// verdict gathers the terms of && or ||. A decisive one settles it, whatever the others are, as in both CEL and SQL.
// Failing that, an error does, and then null.
type verdict struct {
	decisive         types.Bool
	decided, unknown bool
	err              error
}

func (v *verdict) add(term ref.Val, err error) (decided bool) {
	if err == nil {
		var is bool
		is, err = holds(nil, term)
		v.unknown = v.unknown || isNull(term)
		v.decided = err == nil && !isNull(term) && is == bool(v.decisive)
	}
	v.err = cmp.Or(v.err, err)
	return v.decided
}

func (v *verdict) result() (ref.Val, error) {
	switch {
	case v.decided:
		return v.decisive, nil
	case v.err != nil:
		return nil, v.err
	case v.unknown:
		return null, nil
	default:
		return !v.decisive, nil
	}
}

func junction(terms []node, decisive types.Bool) node {
	return func(s *Scope) (ref.Val, error) {
		s.spend(1, perStep)
		v := verdict{decisive: decisive}
		for _, term := range terms {
			if v.add(term(s)) {
				break
			}
		}
		return v.result()
	}
}

// conditional takes its second branch for null, as SQL's CASE does.
func conditional(condition, then, otherwise node) node {
	return func(s *Scope) (ref.Val, error) {
		s.spend(1, perStep)
		value, err := condition(s)
		if err != nil {
			return nil, err
		}
		switch is, err := holds(s, value); {
		case err != nil:
			return nil, err
		case is:
			return then(s)
		default:
			return otherwise(s)
		}
	}
}

// fallback is or and orValue, which take null as they do an optional without a value.
func fallback(first, second node, unwrapped bool) node {
	return func(s *Scope) (ref.Val, error) {
		s.spend(1, perStep)
		switch value, err := first(s); {
		case err != nil:
			return nil, err
		case isNull(unwrap(value)):
			return second(s)
		case unwrapped:
			return unwrap(value), nil
		default:
			return value, nil
		}
	}
}
