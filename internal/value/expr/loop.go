package expr

import (
	"errors"
	"fmt"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// maxNesting bounds how deep macros such as map and exists lie in each other.
const maxNesting = 2

// loop plans the comprehension that a macro stands for. One over null gives null.
func (p *planner) loop(c ast.ComprehensionExpr) node {
	over := p.plan(c.IterRange())
	if c.IterRange().Kind() == ast.ListKind && c.IterRange().AsList().Size() == 0 {
		initial := p.plan(c.AccuInit()) // it only binds a variable
		at := p.bind(c.AccuVar())
		defer p.unbind(at)
		return binding(at, initial, p.plan(c.Result()))
	}
	p.nesting++
	defer func() { p.nesting-- }()
	if p.nesting > maxNesting {
		return p.refuse(fmt.Errorf("its macros pass the nesting limit of %d", maxNesting))
	}
	l := loop{over: over, initial: p.plan(c.AccuInit()), accumulator: p.bind(c.AccuVar())}
	defer p.unbind(l.accumulator)
	l.element = p.bind(c.IterVar())
	if step := c.LoopStep().AsCall(); c.LoopCondition().Kind() != ast.LiteralKind {
		// all and exists end at the first element that decides them.
		l.decided = types.Bool(step.FunctionName() == operators.LogicalOr)
		l.step = p.plan(step.Args()[1])
		return l.search
	}
	l.step, l.result = p.step(c.LoopStep(), c.AccuVar()), p.plan(c.Result())
	return l.fold
}

func (p *planner) bind(name string) (at int) {
	p.locals = append(p.locals, name)
	p.mostLocals = max(p.mostLocals, len(p.locals))
	return len(p.locals) - 1
}

func (p *planner) unbind(from int) { p.locals = p.locals[:from] }

func binding(at int, value, result node) node {
	return func(s *Scope) (_ ref.Val, err error) {
		if s.locals[at], err = value(s); err != nil {
			return nil, err
		}
		return result(s)
	}
}

// step plans a loop's step so that map and filter add to their list in place, which no one else can yet see.
func (p *planner) step(e ast.Expr, accumulator string) node {
	switch call := e.AsCall(); {
	case call.FunctionName() == operators.Conditional:
		return conditional(p.plan(call.Args()[0]), p.step(call.Args()[1], accumulator), p.plan(call.Args()[2]))
	case call.FunctionName() == operators.Add && call.Args()[0].AsIdent() == accumulator &&
		call.Args()[1].Kind() == ast.ListKind:
		return binary(p.plan(call.Args()[0]), p.plan(call.Args()[1].AsList().Elements()[0]), extend)
	default:
		return p.plan(e)
	}
}

func extend(_ *Scope, gathered, item ref.Val) (ref.Val, error) {
	l, ok := gathered.(*list)
	switch {
	case !ok:
		return nil, errors.New("a macro gathers into what is no list")
	case len(l.items) == 0: // the empty list that it began with is shared
		return &list{items: []ref.Val{item}}, nil
	}
	l.items = append(l.items, item)
	return l, nil
}

type loop struct {
	over, initial, step, result node
	// accumulator and element are places in Scope.locals.
	accumulator, element int
	// decided is the value of a step that ends a search.
	decided types.Bool
}

// elements are a list's items or a map's keys. known is false for null.
func (l loop) elements(s *Scope) (_ []ref.Val, known bool, _ error) {
	value, err := l.over(s)
	if err != nil {
		return nil, false, err
	}
	switch v := value.(type) {
	case types.Null:
		return nil, false, nil
	case *list:
		return s.items(v), true, nil
	case *object:
		s.spend(len(s.read(v).members), perSlot)
		keys := make([]ref.Val, len(v.members))
		for i, m := range v.members {
			if keys[i] = m.key; m.key == nil {
				keys[i] = types.String(m.name)
			}
		}
		return keys, true, nil
	}
	return nil, false, mismatch("a macro over a list or a map", value)
}

func (l loop) fold(s *Scope) (ref.Val, error) {
	elements, known, err := l.elements(s)
	if !known {
		return null, err
	}
	s.locals[l.accumulator], err = l.initial(s)
	for i := 0; err == nil && i < len(elements); i++ {
		s.spend(1, perStep)
		s.locals[l.element] = elements[i]
		s.locals[l.accumulator], err = l.step(s)
	}
	if err != nil {
		return nil, err
	}
	return l.result(s)
}

func (l loop) search(s *Scope) (ref.Val, error) {
	elements, known, err := l.elements(s)
	if !known {
		return null, err
	}
	v := verdict{decisive: l.decided}
	for _, element := range elements {
		s.spend(1, perStep)
		s.locals[l.element] = element
		if v.add(l.step(s)) {
			break
		}
	}
	return v.result()
}
