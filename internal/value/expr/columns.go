package expr

import (
	"cmp"
	"slices"
	"time"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// columnName is the name in payload.name or payload["name"], and empty for any other expression.
func (p *planner) columnName(e ast.Expr) string {
	isPayload := func(e ast.Expr) bool { return e.AsIdent() == "payload" && !slices.Contains(p.locals, "payload") }
	if written := e.AsSelect(); e.Kind() == ast.SelectKind && !written.IsTestOnly() && isPayload(written.Operand()) {
		return written.FieldName()
	}
	if call := e.AsCall(); call.FunctionName() == operators.Index && isPayload(call.Args()[0]) {
		name, _ := p.literal(call.Args()[1]).(types.String)
		return string(name)
	}
	return ""
}

// operation plans an operator. If an operand is a table's column of numbers or of times, text on either side is first
// read as that, since a row holds its times, and may hold its decimals, as JSON strings.
func (p *planner) operation(left, right ast.Expr, operate operator) node {
	leftName, rightName := p.columnName(left), p.columnName(right)
	if leftName == "" && rightName == "" {
		return binary(p.plan(left), p.plan(right), operate)
	}
	return binary(p.plan(left), p.plan(right), func(s *Scope, a, b ref.Val) (ref.Val, error) {
		if len(s.Columns) == 0 {
			return operate(s, a, b)
		}
		leftType, rightType := s.orderedType(leftName), s.orderedType(rightName)
		a, leftErr := s.readAs(cmp.Or(leftType, rightType), a)
		b, rightErr := s.readAs(cmp.Or(rightType, leftType), b)
		if err := cmp.Or(leftErr, rightErr); err != nil {
			return nil, err
		}
		return operate(s, a, b)
	})
}

// orderedType is the type of the column with that name, if it holds numbers or times.
func (s *Scope) orderedType(name string) api.ColumnType {
	for _, c := range s.Columns {
		ordered := c.Type == api.ColumnInteger || c.Type == api.ColumnDecimal || c.Type == api.ColumnTimestamp
		if ordered && c.Name == name {
			return c.Type
		}
	}
	return ""
}

// readAs reads text, or the texts in a list, as an orderedType. It leaves all else as it is.
func (s *Scope) readAs(column api.ColumnType, value ref.Val) (_ ref.Val, err error) {
	if column == "" {
		return value, nil
	}
	switch v := value.(type) {
	case types.String:
		if column == api.ColumnTimestamp {
			return toTimestamp(s, []ref.Val{v, zone{Location: time.UTC}})
		}
		return toNumber(s, []ref.Val{v})
	case *list:
		items := slices.Clone(s.items(v))
		s.spend(len(items), perSlot)
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = s.readAs(column, items[i])
		}
		return &list{items: items}, err
	}
	return value, nil
}
