package expr

import (
	"cmp"
	"errors"
	"slices"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

func (s *Scope) itemsOf(v ref.Val) ([]ref.Val, error) {
	l, ok := v.(*list)
	if !ok {
		return nil, mismatch("a function of lists", v)
	}
	return s.items(l), nil
}

// ofList makes a method of a list.
func ofList(compute func(s *Scope, items, args []ref.Val) (ref.Val, error)) function {
	return func(s *Scope, args []ref.Val) (ref.Val, error) {
		items, err := s.itemsOf(args[0])
		if err != nil {
			return nil, err
		}
		return compute(s, items, args[1:])
	}
}

// ofLists makes a test of two lists.
func ofLists(test func(s *Scope, a, b []ref.Val) (bool, error)) function {
	return ofList(func(s *Scope, a, args []ref.Val) (ref.Val, error) {
		b, err := s.itemsOf(args[0])
		if err != nil {
			return nil, err
		}
		is, err := test(s, a, b)
		return types.Bool(is), err
	})
}

func first(_ *Scope, items, _ []ref.Val) (ref.Val, error) {
	if len(items) == 0 {
		return types.OptionalNone, nil
	}
	return wrap(items[0]), nil
}

func last(s *Scope, items, _ []ref.Val) (ref.Val, error) {
	return first(s, items[max(len(items)-1, 0):], nil)
}

// sum passes over null, and is null if it finds no number, as in SQL.
func sum(s *Scope, items, _ []ref.Val) (ref.Val, error) {
	s.spend(len(items), perSlot)
	var total scalar.Number
	found := false
	for _, item := range items {
		if isNull(item) {
			continue
		}
		n, err := s.number(item)
		if err == nil {
			total, err = total.Add(n)
		}
		if err != nil {
			return nil, err
		}
		s.spendOn(total)
		found = true
	}
	if !found {
		return null, nil
	}
	return numberValue(total), nil
}

// extreme makes math.least and math.greatest, which pass over null.
func extreme(direction int) function {
	return func(s *Scope, args []ref.Val) (ref.Val, error) {
		if l, ok := args[0].(*list); ok && len(args) == 1 {
			args = s.items(l)
		}
		s.spend(len(args), perComparison)
		best := null
		for _, candidate := range args {
			if isNull(candidate) {
				continue
			}
			if !isNumber(candidate) {
				return nil, mismatch("a function of numbers", candidate)
			}
			if isNull(best) {
				best = candidate
			}
			order, err := s.order(candidate, best)
			if err != nil {
				return nil, err
			}
			if order == direction {
				best = candidate
			}
		}
		return best, nil
	}
}

// sorted is sort, and sortBy if it is given keys. Equal elements keep their order, and null comes first.
func sorted(s *Scope, items, args []ref.Val) (_ ref.Val, err error) {
	keys := items
	if len(args) > 0 {
		if keys, err = s.itemsOf(args[0]); err != nil {
			return nil, err
		}
	}
	s.spend(len(items), perStep)
	type keyed struct{ key, item ref.Val }
	pairs := make([]keyed, len(items))
	for i, item := range items {
		pairs[i] = keyed{keys[i], item}
	}
	slices.SortStableFunc(pairs, func(a, b keyed) int {
		s.spend(1, perComparison)
		switch {
		case isNull(a.key) && isNull(b.key):
			return 0
		case isNull(a.key):
			return -1
		case isNull(b.key):
			return 1
		}
		order, orderErr := s.order(a.key, b.key)
		err = cmp.Or(err, orderErr)
		return order
	})
	made := &list{items: make([]ref.Val, len(items))}
	for i, pair := range pairs {
		made.items[i] = pair.item
	}
	return made, err
}

func distinct(s *Scope, items, _ []ref.Val) (ref.Val, error) {
	made := new(list)
	for _, item := range items {
		switch seen, err := s.contains(made.items, item); {
		case err != nil:
			return nil, err
		case !seen:
			made.items = append(made.items, item)
		}
	}
	return made, nil
}

func flatten(s *Scope, items, args []ref.Val) (_ ref.Val, err error) {
	depth := int64(1)
	if len(args) > 0 {
		if depth, err = s.integer(args[0]); err != nil || depth < 0 {
			return nil, cmp.Or(err, errors.New("flatten() does not take a negative depth"))
		}
	}
	return &list{items: s.appendFlat(nil, items, depth)}, nil
}

func (s *Scope) appendFlat(to, items []ref.Val, depth int64) []ref.Val {
	s.spend(len(items), perSlot)
	for _, item := range items {
		if inner, ok := item.(*list); ok && depth > 0 {
			to = s.appendFlat(to, s.items(inner), depth-1)
		} else {
			to = append(to, item)
		}
	}
	return to
}

func hasAny(s *Scope, a, b []ref.Val) (_ bool, doubt error) {
	s.spend(len(b), perComparison)
	for _, sought := range b {
		found, err := s.contains(a, sought)
		if found {
			return true, nil
		}
		doubt = cmp.Or(doubt, err)
	}
	return false, doubt
}

func hasAll(s *Scope, a, b []ref.Val) (bool, error) {
	for _, sought := range b {
		if found, err := s.contains(a, sought); !found {
			return false, err
		}
	}
	return true, nil
}

func hasOnly(s *Scope, a, b []ref.Val) (bool, error) { return hasAll(s, b, a) }

func hasExactly(s *Scope, a, b []ref.Val) (bool, error) {
	if all, err := hasAll(s, a, b); !all {
		return false, err
	}
	return hasOnly(s, a, b)
}
