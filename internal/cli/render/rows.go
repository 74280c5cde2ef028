package render

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/tidwall/gjson"
)

// Rows writes a user's objects, which all have the same members, as a table. Unlike Text it reads nothing into their
// names, and shows every value in full.
func Rows(w io.Writer, rows []json.RawMessage) error {
	if len(rows) == 0 {
		return Text(w, []json.RawMessage{})
	}
	lines := make([][]string, 1+len(rows))
	for i, row := range rows {
		for name, value := range gjson.ParseBytes(row).ForEach {
			if i == 0 {
				lines[0] = append(lines[0], strings.ToUpper(Line(name.Str)))
			}
			lines[1+i] = append(lines[1+i], cell(value))
		}
	}
	_, err := io.WriteString(w, align(lines))
	return err
}

// cell keeps the quotes of text that would otherwise be blank, or pass for another value.
func cell(value gjson.Result) string {
	if strings.TrimSpace(value.Str) == "" || json.Valid([]byte(value.Str)) {
		return Line(value.Raw)
	}
	return Line(value.Str)
}
