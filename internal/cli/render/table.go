package render

import (
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
	"github.com/tidwall/gjson"
)

// maxNoteWidth cuts free text in a table. Names and Cursors are for pasting, and
// are never cut.
const maxNoteWidth = 60

func isTable(data gjson.Result) bool { return data.IsArray() && data.Get("0").IsObject() }

// table has a column for each field that says something in some row.
func table(rows []gjson.Result) string {
	var columns []field
	cells := make([]map[string]string, len(rows))
	for i, row := range rows {
		cells[i] = map[string]string{}
		for _, f := range (field{value: row}).members() {
			if f.empty() || f.detail() {
				continue
			}
			if !slices.ContainsFunc(columns, func(column field) bool { return column.name == f.name }) {
				columns = append(columns, f)
			}
			cells[i][f.name] = f.cell()
			if strings.Contains(cells[i][f.name], " ") {
				cells[i][f.name] = runewidth.Truncate(cells[i][f.name], maxNoteWidth, "…")
			}
		}
	}
	lines := make([][]string, 1+len(rows))
	for _, column := range columns {
		lines[0] = append(lines[0], strings.ToUpper(column.label()))
		for i := range rows {
			cell, said := cells[i][column.name]
			if !said {
				cell = "-"
			}
			lines[1+i] = append(lines[1+i], cell)
		}
	}
	return align(lines)
}

// details shows all of one object: a field a line, and then a table for each list in it.
func details(object gjson.Result) string {
	var lines [][]string
	var tables strings.Builder
	var walk func(parent field, prefix string)
	walk = func(parent field, prefix string) {
		for _, f := range parent.members() {
			switch {
			case f.empty() && !f.free:
			case f.value.IsObject() && !f.isRecordField():
				walk(f, prefix+f.label()+".")
			case isTable(f.value):
				tables.WriteString(prefix + f.label() + ":\n" + indent(table(f.value.Array())))
			default:
				lines = append(lines, []string{prefix + f.label(), f.String()})
			}
		}
	}
	walk(field{value: object}, "")
	return align(lines) + tables.String()
}

// align pads by width on the screen, which text/tabwriter would take for the number
// of characters.
func align(lines [][]string) string {
	widths := map[int]int{}
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], runewidth.StringWidth(cell))
		}
	}
	var out strings.Builder
	for _, line := range lines {
		for i, cell := range line {
			if i < len(line)-1 {
				cell = runewidth.FillRight(cell, widths[i]+2)
			}
			out.WriteString(cell)
		}
		out.WriteByte('\n')
	}
	return out.String()
}
