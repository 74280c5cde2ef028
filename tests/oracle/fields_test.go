package oracle

import (
	"fmt"
	"slices"
	"strings"
)

// kind is what a field holds, and the name of the SQL function that reads it.
type kind string

const (
	number    kind = "as_number"
	text      kind = "as_text"
	boolean   kind = "as_boolean"
	timestamp kind = "as_timestamp"
	// mixed is numbers, text and booleans, each as it was written.
	mixed kind = "as_written"
)

// field is the record's key if it has no path.
type field struct {
	path string
	kind kind
	as   string
	// hasJunk says that some records do not fit it.
	hasJunk bool
}

var (
	amount = field{path: "amount", kind: number}
	qty    = field{path: "qty", kind: number}
	id     = field{path: "id", kind: number}
	zone   = field{path: "place.zone", kind: number}
	price  = field{path: "price", kind: number, as: " AS NUMBER", hasJunk: true}
	city   = field{path: "city", kind: text}
	paid   = field{path: "paid", kind: boolean}
	at     = field{path: "at", kind: timestamp, as: " AS TIMESTAMP"}

	fields = []field{
		amount, amount, qty, id, zone, price, city, paid, at,
		{path: "items[0].qty", kind: number},
		{path: "tag", kind: mixed},
		{path: "tag", kind: text, as: " AS TEXT"},
		{kind: text},
	}
)

// only gives the fields of some kinds.
func only(among []field, kinds ...kind) []field {
	return slices.DeleteFunc(slices.Clone(among), func(f field) bool { return !slices.Contains(kinds, f.kind) })
}

func (f field) wcl() string {
	if f.path == "" {
		return "KEY"
	}
	return "JSON " + f.path + f.as
}

// steps is the path with a separator between its names and indexes.
func (f field) steps(separator string) string {
	return strings.NewReplacer(".", separator, "[", separator, "]", "").Replace(f.path)
}

// json is the SQL for the field's JSON in the doc of a relation.
func (f field) json(relation string) string {
	return fmt.Sprintf("%s.doc #> '{%s}'", relation, f.steps(","))
}

// sql is its value there, which is null for junk.
func (f field) sql(relation string) string {
	if f.path == "" {
		return relation + ".key"
	}
	return fmt.Sprintf("%s(%s)", f.kind, f.json(relation))
}

// sortable is sql in a form that sorts as values do.
func (f field) sortable(relation string) string {
	if f.kind == mixed {
		return "ranked(" + f.sql(relation) + ")"
	}
	return f.sql(relation)
}

// fit is the SQL condition that the record r fits all the fields.
func fit(all ...field) string {
	condition := "true"
	for _, f := range all {
		if f.hasJunk {
			condition += fmt.Sprintf(" AND as_text(%s) IS DISTINCT FROM '%s'", f.json("r"), junk)
		}
	}
	return condition
}
