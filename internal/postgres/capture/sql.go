package capture

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// PostgreSQL writes all JSON, of copies and of changes, so it is row_to_json's for every type and extension.

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

// objectOf is SQL for the JSON object of a select list.
func objectOf(list []string, from string) string {
	return fmt.Sprintf("(SELECT row_to_json(o.*) FROM (SELECT %s%s) o)", strings.Join(list, ", "), from)
}

// Relation is the table as FROM and LOCK take it: with its partitions, but without tables that inherit from it.
func (s Shape) Relation() string {
	if s.Partitioned {
		return s.Name
	}
	return "ONLY " + s.Name
}

// CopyQuery gives two objects for each row: its key's columns, and all of them.
func (s Shape) CopyQuery() string {
	var key []string
	for _, name := range s.Key {
		key = append(key, "t."+quote(name))
	}
	return fmt.Sprintf("SELECT %s, row_to_json(t.*) FROM %s t", objectOf(key, ""), s.Relation())
}

// RenderQuery gives the same two objects for Tuples. It takes an array that says for which of them the second is
// wanted, and an array of text for each column.
func (l *Layout) RenderQuery() string {
	var arrays, names, values, key, payload []string
	for i, c := range l.streamed {
		arrays = append(arrays, fmt.Sprintf("$%d::text[]", i+2))
		names = append(names, fmt.Sprint("c", i))
		// A null that was cast could break a domain's NOT NULL.
		value := fmt.Sprintf("CASE WHEN v.c%d IS NOT NULL THEN v.c%[1]d::%s END", i, c.TypeName)
		if c.Collation != "" {
			value += " COLLATE " + c.Collation
		}
		values = append(values, value+" AS "+quote(c.Name))
	}
	for _, i := range l.key {
		key = append(key, values[i])
	}
	for _, c := range l.columns {
		if c.isGenerated() {
			payload = append(payload, fmt.Sprintf("(%s)::%s AS %s", c.Generated, c.TypeName, quote(c.Name)))
		} else {
			payload = append(payload, "r."+quote(c.Name))
		}
	}
	return fmt.Sprintf(
		"SELECT %s, CASE WHEN v.whole THEN %s END "+
			"FROM unnest($1::bool[], %s) WITH ORDINALITY v(whole, %s, n) ORDER BY v.n",
		objectOf(key, ""), objectOf(payload, " FROM (SELECT "+strings.Join(values, ", ")+") r"),
		strings.Join(arrays, ", "), strings.Join(names, ", "))
}

// ParseQuery takes a payload, and gives an array with the text of some of its columns.
func (l *Layout) ParseQuery(indexes []int) string {
	var texts, columns []string
	for _, i := range indexes {
		c := l.streamed[i]
		texts = append(texts, "r."+quote(c.Name)+"::text")
		columns = append(columns, quote(c.Name)+" "+c.TypeName)
	}
	return fmt.Sprintf("SELECT ARRAY[%s] FROM json_to_record($1) r(%s)",
		strings.Join(texts, ", "), strings.Join(columns, ", "))
}
