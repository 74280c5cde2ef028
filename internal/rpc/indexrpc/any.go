package indexrpc

import "slices"

// AnyRow asks whether there are rows at all, which Any then tells.
func AnyRow() RowQuery { return RowQuery{Selections: []Selection{{Limit: 1}}} }

// Any reports whether a selection has found a row.
func (r Rows) Any() bool {
	return slices.ContainsFunc(r.Pages, func(page RowPage) bool { return len(page.Rows) > 0 || page.More })
}
