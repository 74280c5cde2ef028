package expr

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

// The checker sees these variables in place of literals, so that a number has numberType and null goes with any type.
const (
	numberLiteral = "@number"
	nullLiteral   = "@null"
)

// tokenPattern matches each of CEL's tokens that may hold a digit. Its group is a decimal number.
var tokenPattern = regexp.MustCompile(strings.Join([]string{
	`//[^\n]*`,
	`(?i:b?r|rb)(?s:""".*?"""|'''.*?'''|"[^"]*"|'[^']*')`,
	`(?s:"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^\\"])*"|'(?:\\.|[^\\'])*')`,
	"`[^`]*`",
	`[A-Za-z_]\w*`,
	`0[xX][[:xdigit:]]+`,
	`((?:\d*\.\d+|\d+)(?:[eE][-+]?\d+)?)`,
}, "|"))

// span is a place in an expression's text, in bytes.
type span struct{ from, to int }

// inexactNumbers finds the numbers that cel-go's parser would round or refuse.
func inexactNumbers(text string) (found []span) {
	for _, match := range tokenPattern.FindAllStringSubmatchIndex(text, -1) {
		from, to := match[2], match[3]
		if from < 0 || strings.HasPrefix(strings.ToLower(text[to:]), "u") {
			continue
		}
		if _, err := strconv.ParseInt(text[from:to], 10, 64); err != nil {
			found = append(found, span{from, to})
		}
	}
	return found
}

// maskNumbers puts a double of the same length in the place of each inexact number.
func maskNumbers(text string) string {
	masked := []byte(text)
	for _, at := range inexactNumbers(text) {
		copy(masked[at.from:], strings.Repeat("0", at.to-at.from-len(".0"))+".0")
	}
	return string(masked)
}

// liftLiterals takes the numbers and nulls out of the tree of a masked text, and gives their values by node.
func liftLiterals(tree *ast.AST, text string) (literals map[int64]ref.Val, err error) {
	literals = map[int64]ref.Val{}
	masked := inexactNumbers(text)
	unmask := func(id int64, negative bool) (ref.Val, error) {
		place, _ := tree.SourceInfo().GetOffsetRange(id) // in runes, and perhaps from the sign
		at := slices.IndexFunc(masked, func(s span) bool {
			return utf8.RuneCountInString(text[:s.to]) > int(place.Start)
		})
		n, err := scalar.ParseNumber(text[masked[at].from:masked[at].to])
		if negative {
			n = n.Neg()
		}
		return numberValue(n), err
	}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		name := numberLiteral
		var failed error
		switch value := e.AsLiteral().(type) {
		case types.Int:
			literals[e.ID()] = value
		case types.Uint:
			literals[e.ID()] = writtenNumber(strconv.FormatUint(uint64(value), 10))
		case types.Double:
			literals[e.ID()], failed = unmask(e.ID(), math.Signbit(float64(value)))
		case types.Null:
			literals[e.ID()], name = value, nullLiteral
		default:
			return
		}
		err = cmp.Or(err, failed)
		e.SetKindCase(ast.NewExprFactory().NewIdent(e.ID(), name))
	}))
	return literals, err
}
