package expr

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

// equality plans == and !=. Against the literal null they are SQL's IS NULL and IS NOT NULL.
func (p *planner) equality(left, right ast.Expr, want bool) node {
	if isNull(p.literal(left)) || isNull(p.literal(right)) {
		return binary(p.plan(left), p.plan(right), func(_ *Scope, a, b ref.Val) (ref.Val, error) {
			return types.Bool((isNull(unwrap(a)) && isNull(unwrap(b))) == want), nil
		})
	}
	return p.operation(left, right, strict(func(s *Scope, a, b ref.Val) (ref.Val, error) {
		same, err := s.equal(a, b)
		return types.Bool(same == want), err
	}))
}

// membership plans in. For a list it is == with each element, joined by ||, so only a literal null matches null.
func (p *planner) membership(left, right ast.Expr) node {
	isLiteralNull := func(e ast.Expr) bool { return isNull(p.literal(e)) }
	matchesNull := isLiteralNull(left) || slices.ContainsFunc(right.AsList().Elements(), isLiteralNull)
	return p.operation(left, right, func(s *Scope, sought, within ref.Val) (ref.Val, error) {
		switch v := within.(type) {
		case types.Null:
			return null, nil
		case *object:
			if isNull(sought) {
				return null, nil
			}
			name, err := s.nameOf(sought)
			return types.Bool(s.read(v).place(name) >= 0), err
		case *list:
			items := s.items(v)
			if !matchesNull && isNull(sought) && len(items) > 0 {
				return null, nil
			}
			found, err := s.contains(items, sought)
			if !matchesNull && !found && slices.ContainsFunc(items, isNull) {
				return null, err
			}
			return types.Bool(found), err
		}
		return nil, mismatch("in", sought, within)
	})
}

func (s *Scope) contains(items []ref.Val, sought ref.Val) (_ bool, doubt error) {
	for _, item := range items {
		same, err := s.equal(item, sought)
		if same {
			return true, nil
		}
		doubt = cmp.Or(doubt, err)
	}
	return false, doubt
}

// equal takes null as equal to null, as it is inside SQL's arrays. Values of two types differ, unless one is text that
// could be read as the other, where either answer might be the wrong one.
func (s *Scope) equal(a, b ref.Val) (bool, error) {
	s.spend(1, perComparison)
	a, b = unwrap(a), unwrap(b)
	switch {
	case isNumber(a) && isNumber(b):
		order, err := s.order(a, b)
		return err == nil && order == 0, err
	case a.Type() != b.Type():
		if s.spells(a, b) || s.spells(b, a) {
			return false, mismatch("==", a, b)
		}
		return false, nil
	}
	switch x := a.(type) {
	case types.String:
		s.spend(min(len(x), sizeInBytes(b)), perByteRead)
	case types.Bytes:
		s.spend(min(len(x), sizeInBytes(b)), perByteRead)
	case *list:
		y, _ := b.(*list)
		return s.equalLists(s.items(x), s.items(y))
	case *object:
		y, _ := b.(*object)
		return s.equalObjects(s.read(x), s.read(y))
	case *types.Type:
		if isNumberType(a) && isNumberType(b) && (a == numberType || b == numberType) {
			return true, nil
		}
	}
	return a.Equal(b) == types.True, nil
}

func isNumberType(t ref.Val) bool {
	return t == numberType || t == types.IntType || t == types.DoubleType
}

func sizeInBytes(v ref.Val) int {
	switch v := v.(type) {
	case types.String:
		return len(v)
	case types.Bytes:
		return len(v)
	}
	return 0
}

// spells reports whether a value is text that might mean another value, which is no text.
func (s *Scope) spells(value, other ref.Val) bool {
	text, ok := value.(types.String)
	if !ok {
		return false
	}
	switch other := other.(type) {
	case types.Timestamp, types.Duration:
		return true
	case types.Bool:
		return strings.EqualFold(string(text), strconv.FormatBool(bool(other)))
	case types.Bytes:
		s.spend(min(len(text), len(other)), perByteRead)
		return string(text) == string(other)
	case types.Int, numeral, decimal:
		s.spend(min(len(text), 2*scalar.MaxDigits), perByteMade)
		spelled, textErr := scalar.ParseNumber(string(text))
		n, numberErr := s.number(other)
		return textErr == nil && numberErr == nil && spelled.Cmp(n) == 0
	}
	return false
}

func (s *Scope) equalLists(a, b []ref.Val) (bool, error) {
	if len(a) != len(b) {
		return false, nil
	}
	for i := range a {
		if same, err := s.equal(a[i], b[i]); !same {
			return false, err
		}
	}
	return true, nil
}

func (s *Scope) equalObjects(a, b *object) (bool, error) {
	if len(a.members) != len(b.members) {
		return false, nil
	}
	for _, m := range a.members {
		s.spend(len(m.name), perByteRead)
		at := b.place(m.name)
		if at < 0 {
			return false, nil
		}
		if same, err := s.equal(m.value, b.members[at].value); !same {
			return false, err
		}
	}
	return true, nil
}

// order is -1, 0 or 1 as a is below, equal to or above b.
func (s *Scope) order(a, b ref.Val) (int, error) {
	x, aIsInt := a.(types.Int)
	if y, bIsInt := b.(types.Int); aIsInt && bIsInt {
		return cmp.Compare(x, y), nil
	}
	if isNumber(a) && isNumber(b) {
		m, n, err := s.numbers(a, b)
		return m.Cmp(n), err
	}
	s.spend(min(sizeInBytes(a), sizeInBytes(b)), perByteRead)
	if comparer, ok := a.(traits.Comparer); ok {
		if order, ok := comparer.Compare(b).(types.Int); ok {
			return int(order), nil
		}
	}
	return 0, mismatch("a comparison", a, b)
}

func comparison(holds func(order int) bool) operator {
	return func(s *Scope, a, b ref.Val) (ref.Val, error) {
		order, err := s.order(a, b)
		return types.Bool(holds(order)), err
	}
}
