package expr

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/decls"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
)

// numberType stands for int, uint and double while an expression is checked, so that any two numbers go together.
var numberType = types.NewOpaqueType("number")

// language is CEL with its extensions.
type language struct {
	// library is CEL as cel-go has it, which parses.
	library *cel.Env
	// record checks expressions over a record. It has the library's functions, with one type of number.
	record *cel.Env
	// bindings are the library's code for its functions, by name.
	bindings map[string]*functions.Overload
}

// The versions are pinned, since each function that a later one adds needs a look at its numbers and its cost.
var theLanguage = sync.OnceValues(func() (*language, error) {
	library, err := cel.NewEnv(
		cel.OptionalTypes(cel.OptionalTypesVersion(4)),
		ext.Strings(ext.StringsVersion(5)), ext.Lists(ext.ListsVersion(5)),
		ext.Math(ext.MathVersion(3)), ext.Encoders(ext.EncodersVersion(2)),
	)
	if err != nil {
		return nil, err
	}
	lang := &language{library: library, bindings: map[string]*functions.Overload{}}
	signatures := addedSignatures()
	for name, declared := range library.Functions() {
		if declared.IsDeclarationDisabled() || name == "yaml.parse" || name == "yaml.encode" { // YAML rounds numbers
			continue
		}
		bindings, err := declared.Bindings()
		if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(bindings, func(o *functions.Overload) bool { return o.Operator == name }); at >= 0 {
			lang.bindings[name] = bindings[at]
		}
		for _, o := range declared.OverloadDecls() {
			if o.ID() != "json_parse_string_type" { // it makes protobuf messages
				signatures[name] = append(signatures[name], signatureOf(o))
			}
		}
	}
	options := []cel.EnvOption{
		cel.VariableDecls(library.Variables()...), // the names of types
		cel.VariableDecls(decls.TypeVariable(numberType)),
		cel.Variable(numberLiteral, numberType), cel.Variable(nullLiteral, cel.DynType),
		cel.Variable("key", cel.StringType),
		cel.Variable("payload", cel.DynType),
		cel.Variable("raw", cel.BytesType),
		cel.Variable("metadata", cel.MapType(cel.StringType, cel.StringType)),
		cel.Variable("event_time", cel.TimestampType), cel.Variable("ingest_time", cel.TimestampType),
	}
	for _, name := range slices.Sorted(maps.Keys(signatures)) {
		options = append(options, declare(name, signatures[name]))
	}
	lang.record, err = cel.NewCustomEnv(options...)
	return lang, err
})

type signature struct {
	member bool
	args   []*cel.Type
	result *cel.Type
}

// addedSignatures are the calls that CEL does not have.
func addedSignatures() map[string][]signature {
	number, text, duration, timestamp := numberType, cel.StringType, cel.DurationType, cel.TimestampType
	gives := func(result *cel.Type, args ...*cel.Type) signature { return signature{args: args, result: result} }
	method := func(result *cel.Type, args ...*cel.Type) signature { return signature{true, args, result} }
	return map[string][]signature{
		"number":           {gives(number, number), gives(number, text)},
		"div":              {gives(number, number, number)},
		"math.round":       {gives(number, number, number)},
		"math.trunc":       {gives(number, number, number)},
		"math.floor":       {gives(number, number, number)},
		"math.ceil":        {gives(number, number, number)},
		"sum":              {method(number, cel.ListType(number))},
		"orValue":          {method(number, number, number), method(text, text, text)},
		"timestamp":        {gives(timestamp, text, text)},
		operators.Multiply: {gives(duration, duration, number), gives(duration, number, duration)},
		operators.Divide:   {gives(duration, duration, number), gives(number, duration, duration)},
	}
}

func signatureOf(o *decls.OverloadDecl) signature {
	return signature{o.IsMemberFunction(), eachWithOneNumber(o.ArgTypes()), withOneNumber(o.ResultType())}
}

func withOneNumber(t *cel.Type) *cel.Type {
	switch inner := eachWithOneNumber(t.Parameters()); t.Kind() {
	case types.IntKind, types.UintKind, types.DoubleKind:
		return numberType
	case types.ListKind:
		return cel.ListType(inner[0])
	default:
		return t // no function of the library names a number inside a map or an optional
	}
}

func eachWithOneNumber(given []*cel.Type) (changed []*cel.Type) {
	for _, t := range given {
		changed = append(changed, withOneNumber(t))
	}
	return changed
}

// declare keeps the first of the signatures that differed only in their types of number.
func declare(name string, signatures []signature) cel.EnvOption {
	var overloads []cel.FunctionOpt
	seen := map[string]bool{}
	for _, s := range signatures {
		id := fmt.Sprint(name, s.member, s.args)
		switch {
		case seen[id]:
		case s.member:
			overloads = append(overloads, cel.MemberOverload(id, s.args, s.result))
		default:
			overloads = append(overloads, cel.Overload(id, s.args, s.result))
		}
		seen[id] = true
	}
	return cel.Function(name, overloads...)
}
