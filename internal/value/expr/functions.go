package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

// function computes with its arguments, of which a method's first is its target. The checker has counted them.
type function func(s *Scope, args []ref.Val) (ref.Val, error)

// ownFunctions are those that cel-go lacks, or whose code there would round a number, miss that two are equal, or not
// know a value of ours. Like the library's, they are not called with null: that gives null.
var ownFunctions = map[string]function{
	operators.Negate:     negate,
	operators.LogicalNot: not,
	"number":             toNumber,
	"double":             toNumber,
	"int":                toInt,
	"uint":               toUint,
	"string":             toString,
	"bytes":              toBytes,
	"timestamp":          toTimestamp,
	"duration":           toDuration,
	"size":               size,

	"math.round":    rounding(scalar.Nearest),
	"math.floor":    rounding(scalar.Floor),
	"math.ceil":     rounding(scalar.Ceiling),
	"math.trunc":    rounding(scalar.TowardZero),
	"math.abs":      ofNumber(absolute),
	"math.sign":     ofNumber(sign),
	"math.sqrt":     ofNumber(squareRoot),
	"math.isNaN":    always(false),
	"math.isInf":    always(false),
	"math.isFinite": always(true),

	"startsWith": textTest("startsWith()", strings.HasPrefix, false),
	"endsWith":   textTest("endsWith()", strings.HasSuffix, false),
	"contains":   textTest("contains()", strings.Contains, true),
	"matches":    matches,
	"json.parse": parseJSON,

	"first":                 ofList(first),
	"last":                  ofList(last),
	"sum":                   ofList(sum),
	"sort":                  ofList(sorted),
	"@sortByAssociatedKeys": ofList(sorted),
	"distinct":              ofList(distinct),
	"flatten":               ofList(flatten),
	"hasAny":                ofLists(hasAny),
	"hasAll":                ofLists(hasAll),
	"hasOnly":               ofLists(hasOnly),
	"hasExactly":            ofLists(hasExactly),
}

// nullFunctions have a use for null.
var nullFunctions = map[string]function{
	"type":                    typeOf,
	"dyn":                     func(_ *Scope, args []ref.Val) (ref.Val, error) { return args[0], nil },
	"json.encode":             encodeJSON,
	"math.@min":               extreme(-1),
	"math.@max":               extreme(1),
	"optional.of":             func(_ *Scope, args []ref.Val) (ref.Val, error) { return wrap(args[0]), nil },
	"optional.ofNonZeroValue": nonZero,
	"hasValue":                hasValue,
	"value":                   optionalValue,
}

func (p *planner) function(name string, args []ast.Expr) node {
	nodes := p.planAll(args)
	compute, takesNull := nullFunctions[name]
	switch own, isOwn := ownFunctions[name]; {
	case takesNull:
	case isOwn:
		compute = own
	case name == "format":
		compute = formatter{p.libraryFunction(name)}.format
	case isTimePart(name) && len(args) == 2:
		compute = inZone(p.libraryFunction(name))
	default:
		compute = p.libraryFunction(name)
	}
	switch {
	case len(args) != 2:
	case name == "matches":
		nodes[1] = p.prepared(args[1], nodes[1], toPattern)
	case name == "timestamp" || isTimePart(name):
		nodes[1] = p.prepared(args[1], nodes[1], toZone)
	}
	call := invocation(nodes, compute, takesNull)
	isComputed := func(arg ast.Expr) bool { return p.literal(arg) == nil }
	if (overloads.IsTypeConversionFunction(name) || name == "number") && !slices.ContainsFunc(args, isComputed) {
		return p.once(call)
	}
	return call
}

// prepared turns an argument into the form that its function needs: now, if it is a literal.
func (p *planner) prepared(arg ast.Expr, value node, prepare function) node {
	call := invocation([]node{value}, prepare, false)
	if p.literal(arg) != nil {
		return p.once(call)
	}
	return call
}

// once evaluates a node that depends on no record, so that its fault refuses the expression.
func (p *planner) once(n node) node {
	s := new(Scope)
	value, err := metered(s, func() (ref.Val, error) { return n(s) })
	if err != nil {
		return p.refuse(err)
	}
	return constant(value)
}

func invocation(nodes []node, compute function, takesNull bool) node {
	return func(s *Scope) (_ ref.Val, err error) {
		s.spend(1, perStep)
		args := make([]ref.Val, len(nodes))
		for i, arg := range nodes {
			if args[i], err = arg(s); err != nil {
				return nil, err
			}
		}
		if !takesNull && slices.ContainsFunc(args, isNull) {
			return null, nil
		}
		return compute(s, args)
	}
}

func size(s *Scope, args []ref.Val) (ref.Val, error) {
	switch v := args[0].(type) {
	case *list:
		return types.Int(len(s.items(v))), nil
	case *object:
		return types.Int(len(s.read(v).members)), nil
	case types.Bytes:
		return v.Size(), nil
	case types.String:
		s.spend(len(v), perByteRead)
		return v.Size(), nil
	}
	return nil, fmt.Errorf("a %s has no size; make it text with string()", typeName(args[0]))
}

func hasValue(s *Scope, args []ref.Val) (ref.Val, error) {
	if isNull(unwrap(args[0])) || len(args) == 1 {
		return types.Bool(!isNull(unwrap(args[0]))), nil
	}
	same, err := s.equal(args[0], args[1])
	return types.Bool(same), err
}

func optionalValue(_ *Scope, args []ref.Val) (ref.Val, error) {
	if isNull(unwrap(args[0])) {
		return nil, errors.New("value() found none; use orValue() if it may be missing")
	}
	return unwrap(args[0]), nil
}

func nonZero(s *Scope, args []ref.Val) (_ ref.Val, err error) {
	var zero bool
	switch v := args[0].(type) {
	case *list:
		zero = len(s.items(v)) == 0
	case *object:
		zero = len(s.read(v).members) == 0
	case traits.Zeroer:
		zero = v.IsZeroValue()
	case numeral, decimal:
		zero, err = s.equal(v, types.IntZero)
	}
	if zero {
		return types.OptionalNone, nil
	}
	return wrap(args[0]), err
}
