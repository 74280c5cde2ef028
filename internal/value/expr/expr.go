// Package expr compiles and runs the CEL expressions of a Pipe: WHERE and SELECT.
// An expression has no effects, sees only one record, and is stopped at a fixed cost.
//
// The package touches no clock, disk or socket.
package expr

import (
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// MaxCost bounds one evaluation, in CEL's units: about one for each operation, or for ten bytes of text.
	MaxCost = 100_000
	// maxNesting bounds how deep macros such as map and exists lie in each other.
	maxNesting = 2
)

var recordEnv = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("key", cel.StringType),
		cel.Variable("payload", cel.DynType),
		cel.Variable("raw", cel.BytesType),
		cel.Variable("metadata", cel.MapType(cel.StringType, cel.StringType)),
		cel.Variable("event_time", cel.TimestampType), cel.Variable("ingest_time", cel.TimestampType),
		cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(),
		cel.ASTValidators(
			cel.ValidateComprehensionNestingLimit(maxNesting),
			cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals(),
		),
	)
})

func compile(env *cel.Env, clause, text string, want *cel.Type) (cel.Program, error) {
	if text == "" {
		return nil, nil
	}
	ast, issues := env.Compile(text)
	if issues.Err() != nil {
		fault := issues.Errors()[0]
		// SDKs swallow a refusal that has the name of this macro.
		message := strings.NewReplacer("exists", "EXISTS", " (in container '')", "").Replace(fault.Message)
		column := max(fault.Location.Column(), 0) + 1
		return nil, api.Disallow("%s is wrong at column %d: %.300s", clause, column, message).
			WithRemedy(`write CEL over key, payload, raw, metadata, event_time and ingest_time, ` +
				`or in enrich also row, row_raw and matched, as in payload.city == "oslo"`)
	}
	if got := ast.OutputType(); !want.IsAssignableType(got) && got.Kind() != types.DynKind {
		return nil, api.Disallow("%s gives %s, not %s", clause, got, want).
			WithRemedy("make it a condition, such as payload.total > 100")
	}
	program, err := env.Program(ast, cel.CostLimit(MaxCost), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, api.Disallow("%s is wrong: %.300s", clause, err).WithRemedy("correct it")
	}
	return program, nil
}

func eval(program cel.Program, s *Scope) (ref.Val, error) {
	value, _, err := program.Eval(s)
	if s.decoder.exhausted() { // CEL passes over some errors, as when it looks for a value in a list
		return nil, errTooManyValues
	}
	return value, err
}
