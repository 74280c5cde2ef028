package expr

import (
	"errors"
	"fmt"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// selection plans a.b and has(a.b).
func (p *planner) selection(written ast.SelectExpr) node {
	operand, key := p.plan(written.Operand()), constant(types.String(written.FieldName()))
	if written.IsTestOnly() {
		return binary(operand, key, func(s *Scope, from, key ref.Val) (ref.Val, error) {
			found, err := optionalIndex(s, from, key)
			return types.Bool(err == nil && !isNull(unwrap(found))), err
		})
	}
	return binary(operand, key, index)
}

// index is a[b]. What is missing is null, as is any part of null.
func index(s *Scope, from, key ref.Val) (ref.Val, error) {
	if _, ok := from.(*types.Optional); ok {
		return optionalIndex(s, from, key)
	}
	if isNull(from) || isNull(key) {
		return null, nil
	}
	switch v := from.(type) {
	case *object:
		name, err := s.nameOf(key)
		if at := s.read(v).place(name); err == nil && at >= 0 {
			return v.members[at].value, nil
		}
		return null, err
	case *list:
		switch at, err := s.integer(key); {
		case err != nil:
			return nil, fmt.Errorf("a list's index is wrong: %w", err)
		case at < 0:
			return nil, errors.New("a list's index is negative; count from 0, or use last()")
		case at < int64(len(s.items(v))):
			return v.items[at], nil
		}
		return null, nil
	}
	return nil, fmt.Errorf("a %s has no members; test the value with type() first, or use .?", typeName(from))
}

// optionalIndex is a[?b] and a.?b, which have no value wherever there is none to find.
func optionalIndex(s *Scope, from, key ref.Val) (ref.Val, error) {
	from = unwrap(from)
	_, isObject := from.(*object)
	_, isList := from.(*list)
	at, _ := key.(types.Int)
	if indexable := isObject || isList && isNumber(key) && at >= 0; !indexable {
		return types.OptionalNone, nil
	}
	found, err := index(s, from, key)
	return wrap(found), err
}

// nameOf is the spelling that a map's key goes by.
func (s *Scope) nameOf(key ref.Val) (string, error) {
	if text, ok := key.(types.String); ok {
		s.spend(len(text), perByteRead)
		return string(text), nil
	}
	if _, ok := key.(types.Bool); !ok && !isNumber(key) {
		return "", fmt.Errorf("a map's key is a %s, not a string, a number or a bool", typeName(key))
	}
	name, err := encoder{Scope: s, canonical: true}.appendScalar(nil, key)
	s.spend(len(name), perByteMade)
	return string(name), err
}
