// Package expr compiles and runs the CEL expressions of Pipes and of queries' filters.
// An expression has no effects, sees only one record, and is stopped at a fixed cost.
//
// cel-go parses an expression, checks it and supplies most of its functions, but the tree is run here. cel-go's own
// interpreter has 64-bit numbers, two-valued logic and unordered maps built in, and charges for a call only after it.
// Here numbers are exact, null is SQL's, members keep their order, and work is paid for before it is done.
//
// The package touches no clock, disk or socket.
package expr

import (
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// program is one clause's expression, ready to run. It is safe for concurrent use.
type program struct {
	clause string
	root   node
	// locals is how many variables its macros hold at once.
	locals int
	// reads are the variables that it names.
	reads map[string]bool
}

func (p *program) readsAny(variables ...string) bool {
	return p != nil && slices.ContainsFunc(variables, func(name string) bool { return p.reads[name] })
}

// result is what a clause must give.
type result struct {
	want   *cel.Type
	remedy string
}

var (
	anyResult       = result{want: cel.DynType}
	conditionResult = result{cel.BoolType, "make it a condition, such as payload.total > 100"}
	listResult      = result{cel.ListType(cel.DynType), "make it a list, such as payload.items"}
	mapResult       = result{cel.MapType(cel.DynType, cel.DynType), `make it a map, such as {"city": payload.city}`}
)

// compile gives no program for no text.
func compile(env *cel.Env, clause, text string, gives result) (*program, error) {
	if text == "" {
		return nil, nil
	}
	lang, err := theLanguage()
	if err != nil {
		return nil, err
	}
	tree, issues := lang.library.Parse(maskNumbers(text))
	if issues.Err() != nil {
		return nil, refusal(clause, issues)
	}
	literals, err := liftLiterals(tree.NativeRep(), text)
	if err != nil {
		return nil, api.Disallow("%s is wrong: %.300s", clause, err).WithRemedy("write a shorter number")
	}
	tree, issues = env.Check(tree)
	if issues.Err() != nil {
		return nil, refusal(clause, issues)
	}
	if got := tree.OutputType(); !gives.want.IsAssignableType(got) && got.Kind() != types.DynKind {
		return nil, api.Disallow("%s gives %s, not %s", clause, got, gives.want).WithRemedy("%s", gives.remedy)
	}
	p := planner{language: lang, literals: literals, reads: map[string]bool{}}
	root := p.plan(tree.NativeRep().Expr())
	if p.err != nil {
		return nil, api.Disallow("%s is wrong: %.300s", clause, p.err).WithRemedy("correct it")
	}
	return &program{clause: clause, root: root, locals: p.mostLocals, reads: p.reads}, nil
}

func refusal(clause string, issues *cel.Issues) error {
	fault := issues.Errors()[0]
	// SDKs swallow a refusal that has the name of this macro.
	message := strings.NewReplacer("exists", "EXISTS", " (in container '')", "").Replace(fault.Message)
	column := max(fault.Location.Column(), 0) + 1
	return api.Disallow("%s is wrong at column %d: %.300s", clause, column, message).
		WithRemedy(`write CEL over key, payload, raw, metadata, event_time and ingest_time, as in ` +
			`payload.city == "oslo"; ENRICH and JOIN add row, row_raw and matched, and EACH adds item after WHERE`)
}

// run evaluates a program, and has finish turn its value into what the clause is for.
func run[T any](p *program, s *Scope, finish func(*Scope, ref.Val) (T, error)) (T, error) {
	if len(s.locals) < p.locals {
		s.locals = make([]ref.Val, p.locals)
	}
	made, err := metered(s, func() (made T, _ error) {
		value, err := p.root(s)
		if err != nil {
			return made, err
		}
		return finish(s, unwrap(value))
	})
	if err != nil {
		return made, fmt.Errorf("%s failed: %w", p.clause, err)
	}
	return made, nil
}
