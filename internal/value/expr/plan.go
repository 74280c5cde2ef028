package expr

import (
	"cmp"
	"fmt"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// node evaluates one part of an expression.
type node func(*Scope) (ref.Val, error)

func constant(value ref.Val) node { return func(*Scope) (ref.Val, error) { return value, nil } }

// planner turns a checked tree into nodes.
type planner struct {
	*language
	// literals are the values of the nodes that liftLiterals took out.
	literals map[int64]ref.Val
	// locals are the variables of the macros around the node that is being planned, each at its place in Scope.locals.
	locals     []string
	mostLocals int
	nesting    int
	reads      map[string]bool
	// err is the first fault found.
	err error
}

func (p *planner) refuse(err error) node {
	p.err = cmp.Or(p.err, err)
	return constant(null)
}

// literal is the value of a node that is one, or else nil.
func (p *planner) literal(e ast.Expr) ref.Val {
	if e.Kind() == ast.LiteralKind {
		return e.AsLiteral()
	}
	return p.literals[e.ID()]
}

func (p *planner) plan(e ast.Expr) node {
	if value := p.literal(e); value != nil {
		return constant(value)
	}
	switch e.Kind() {
	case ast.IdentKind:
		return p.variable(e.AsIdent())
	case ast.SelectKind:
		return p.selection(e.AsSelect())
	case ast.CallKind:
		return p.call(e.AsCall())
	case ast.ListKind:
		return p.list(e.AsList())
	case ast.MapKind:
		return p.object(e.AsMap())
	case ast.ComprehensionKind:
		return p.loop(e.AsComprehension())
	default:
		return p.refuse(fmt.Errorf("there are no messages such as %s; write a map", e.AsStruct().TypeName()))
	}
}

func (p *planner) planAll(exprs []ast.Expr) (nodes []node) {
	for _, e := range exprs {
		nodes = append(nodes, p.plan(e))
	}
	return nodes
}

func (p *planner) variable(name string) node {
	for at, local := range slices.Backward(p.locals) {
		if local == name {
			return func(s *Scope) (ref.Val, error) { return s.locals[at], nil }
		}
	}
	if name[0] == '.' { // a macro's variable hides the record's, unless that is written so
		name = name[1:]
	}
	if variable, ok := variables[name]; ok {
		p.reads[name] = true
		return variable
	}
	if name == numberType.TypeName() {
		return constant(numberType)
	}
	if named, ok := p.library.CELTypeProvider().FindIdent(name); ok {
		return constant(named)
	}
	return p.refuse(fmt.Errorf("there is no %s", name))
}

func (p *planner) call(call ast.CallExpr) node {
	name, args := call.FunctionName(), call.Args()
	if call.IsMemberFunction() {
		args = append([]ast.Expr{call.Target()}, args...)
	}
	switch name {
	case operators.LogicalAnd:
		return junction(p.planAll(args), types.False)
	case operators.LogicalOr:
		return junction(p.planAll(args), types.True)
	case operators.Conditional:
		return conditional(p.plan(args[0]), p.plan(args[1]), p.plan(args[2]))
	case operators.Index:
		return binary(p.plan(args[0]), p.plan(args[1]), index)
	case operators.OptIndex, operators.OptSelect:
		return binary(p.plan(args[0]), p.plan(args[1]), optionalIndex)
	case operators.In:
		return p.membership(args[0], args[1])
	case operators.Equals:
		return p.equality(args[0], args[1], true)
	case operators.NotEquals:
		return p.equality(args[0], args[1], false)
	case "or", "orValue":
		return fallback(p.plan(args[0]), p.plan(args[1]), name == "orValue")
	}
	if operate, ok := binaryOperators[name]; ok {
		return p.operation(args[0], args[1], strict(operate))
	}
	return p.function(name, args)
}

// operator computes with two values.
type operator func(s *Scope, a, b ref.Val) (ref.Val, error)

func binary(left, right node, operate operator) node {
	return func(s *Scope) (ref.Val, error) {
		s.spend(1, perStep)
		a, err := left(s)
		if err != nil {
			return nil, err
		}
		b, err := right(s)
		if err != nil {
			return nil, err
		}
		return operate(s, a, b)
	}
}

// strict makes an operator give null if either side is.
func strict(operate operator) operator {
	return func(s *Scope, a, b ref.Val) (ref.Val, error) {
		if isNull(a) || isNull(b) {
			return null, nil
		}
		return operate(s, a, b)
	}
}

func (p *planner) list(written ast.ListExpr) node {
	elements := p.planAll(written.Elements())
	fixed := new(list)
	for _, e := range written.Elements() {
		fixed.items = append(fixed.items, p.literal(e))
	}
	if !slices.Contains(fixed.items, nil) && len(written.OptionalIndices()) == 0 {
		return constant(fixed)
	}
	return func(s *Scope) (ref.Val, error) {
		s.spend(2+len(elements), perSlot)
		items := make([]ref.Val, 0, len(elements))
		for at, element := range elements {
			item, err := element(s)
			if err != nil {
				return nil, err
			}
			if written.IsOptional(int32(at)) {
				if item = unwrap(item); isNull(item) {
					continue
				}
			}
			items = append(items, item)
		}
		return &list{items: items}, nil
	}
}

func (p *planner) object(written ast.MapExpr) node {
	type entry struct {
		key, value node
		optional   bool
	}
	var entries []entry
	for _, e := range written.Entries() {
		e := e.AsMapEntry()
		entries = append(entries, entry{p.plan(e.Key()), p.plan(e.Value()), e.IsOptional()})
	}
	return func(s *Scope) (ref.Val, error) {
		s.spend(2+len(entries), perStep)
		made := &object{members: make([]member, 0, len(entries))}
		for _, e := range entries {
			key, keyErr := e.key(s)
			value, valueErr := e.value(s)
			if err := cmp.Or(keyErr, valueErr); err != nil {
				return nil, err
			}
			if e.optional {
				if value = unwrap(value); isNull(value) {
					continue
				}
			}
			name, err := s.nameOf(key)
			if err != nil {
				return nil, err
			}
			if made.set(member{name, key, value}) {
				return nil, fmt.Errorf("a map has the key %.40q twice", name)
			}
		}
		return made, nil
	}
}
