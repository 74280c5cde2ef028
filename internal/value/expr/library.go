package expr

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// libraryFunction calls cel-go's code for a function.
func (p *planner) libraryFunction(name string) function {
	binding := p.bindings[name]
	if binding == nil {
		p.refuse(fmt.Errorf("%s is not supported", name))
	}
	return func(s *Scope, args []ref.Val) (_ ref.Val, err error) {
		for i, arg := range args {
			if args[i], err = s.toLibrary(arg); err != nil {
				return nil, err
			}
		}
		s.spendOnGrowth(name, args)
		switch {
		case len(args) == 1 && binding.Unary != nil:
			return s.fromLibrary(binding.Unary(args[0]))
		case len(args) == 2 && binding.Binary != nil:
			return s.fromLibrary(binding.Binary(args[0], args[1]))
		default:
			return s.fromLibrary(binding.Function(args...))
		}
	}
}

// toLibrary gives an argument as cel-go has it, and pays for a result of its size.
func (s *Scope) toLibrary(arg ref.Val) (ref.Val, error) {
	s.spend(sizeInBytes(arg), perByteMade)
	switch v := arg.(type) {
	case types.String:
		if !utf8.ValidString(string(v)) { // the library would turn its bytes into U+FFFD
			return nil, errNotText
		}
	case numeral, decimal:
		i, err := s.integer(v)
		return types.Int(i), err
	case *list:
		s.spend(len(s.items(v)), perSlot)
		return types.NewRefValList(types.DefaultTypeAdapter, v.items), nil
	}
	return arg, nil
}

func (s *Scope) fromLibrary(value ref.Val) (ref.Val, error) {
	switch v := value.(type) {
	case *types.Err:
		return nil, fmt.Errorf("%.200s", v.Error())
	case traits.Lister:
		made := new(list)
		for items := v.Iterator(); items.HasNext() == types.True; {
			s.spend(1, perSlot)
			made.items = append(made.items, items.Next())
		}
		return made, nil
	}
	return value, nil
}

// spendOnGrowth pays for the functions whose time or result can be far larger than their arguments.
func (s *Scope) spendOnGrowth(name string, args []ref.Val) {
	text := func(at int) string {
		if at >= len(args) {
			return ""
		}
		given, _ := args[at].(types.String)
		return string(given)
	}
	switch name {
	case "replace":
		s.spend(strings.Count(text(0), text(1))*len(text(2)), perByteMade)
	case "split":
		s.spend(strings.Count(text(0), text(1)), perSlot)
	case "indexOf", "lastIndexOf":
		s.spend(len(text(0))*len(text(1)), perByteRead)
	case "lists.range":
		count, _ := args[0].(types.Int)
		s.spend(int(min(max(count, 0), 2*MaxCost+1)), perSlot)
	case "join":
		if parts, ok := args[0].(traits.Lister); ok {
			for items := parts.Iterator(); items.HasNext() == types.True; {
				s.spend(sizeInBytes(items.Next())+len(text(1)), perByteMade)
			}
		}
	}
}
