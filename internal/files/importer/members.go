package importer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/internal/files/tabular/cell"
	"github.com/whitewater-go/whitewater/internal/files/tabular/delimited"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// members is the shaper of rows that are JSON already. It changes only the members that the user or a table gives a
// Type.
type members struct {
	Options
	table *api.RowSchema
	// typed has those of them that the file has, by its names for them.
	typed map[string]*member
}

// member tallies the strings among its values, which may spell numbers in any way.
type member struct {
	cell.Column
	tally cell.Tally
}

func newMembers(o Options, table *api.RowSchema) *members {
	return &members{Options: o, table: table, typed: map[string]*member{}}
}

func (m *members) mayFail() bool { return m.table != nil || len(m.Types) > 0 }

func (m *members) declared(name string) cell.Type {
	for _, typed := range slices.Backward(m.Types) {
		if typed.Column == name {
			return typed.Type
		}
	}
	return ""
}

// member is nil for one that stays as it is.
func (m *members) member(name string) (*member, error) {
	if known := m.typed[name]; known != nil || !m.mayFail() {
		return known, nil
	}
	column, fits := m.column(name, m.declared(name), m.table)
	switch _, isPart := tabular.PartOf(name); {
	case isPart && column.Type != cell.Skip, m.table == nil && column.Type == "":
		return nil, nil
	case !fits:
		return nil, errNotInTable(name, m.table)
	case len(m.typed) == delimited.MaxColumns:
		return nil, fmt.Errorf("the file has over %d names for the table's columns", delimited.MaxColumns)
	}
	made := &member{Column: column, tally: cell.Tally{Declared: column.Type.IsNumeric()}}
	m.typed[strings.Clone(name)] = made
	return made, nil
}

func (m *members) text(value gjson.Result) string {
	switch {
	case value.Type == gjson.Null || value.Type == gjson.String && slices.Contains(m.Nulls, value.Str):
		return ""
	case value.Type == gjson.String:
		return value.Str
	}
	return value.Raw
}

func (m *members) learn(row tabular.Row) error {
	if !m.mayFail() {
		return nil
	}
	for name, value := range gjson.ParseBytes(row.JSON).ForEach {
		switch member, err := m.member(name.Str); {
		case err != nil:
			return row.Bad(name.Str, err)
		case member == nil || m.text(value) == "":
		case member.Type == cell.Timestamp:
			_, _ = member.Clock.Read(m.text(value), row.Place) // payload will say what is wrong with it
		case member.tally.Declared && value.Type == gjson.String:
			member.tally.Add(value.Str, row.Place)
		}
	}
	return nil
}

func (m *members) settle() (remarks []string, err error) {
	for _, typed := range m.Types {
		if m.typed[typed.Column] == nil {
			remarks = append(remarks, fmt.Sprintf("--types names %.60q, which no row has", typed.Column))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.typed)) {
		member := m.typed[name]
		err = errors.Join(err, member.Clock.Settle(name))
		if member.tally.Declared {
			one := []cell.Column{member.Column}
			_, undecided := cell.Decide(one, []cell.Tally{member.tally}, m.Mark, 0)
			member.Mark, err = one[0].Mark, errors.Join(err, undecided)
		}
	}
	return remarks, err
}

// remarkOnWrapper is for a file's only row. An array of objects in it is likely to be the rows that were meant.
func remarkOnWrapper(row tabular.Row) []string {
	for name, value := range gjson.ParseBytes(row.JSON).ForEach {
		if strings.HasPrefix(value.Raw, "[{") {
			return []string{fmt.Sprintf("the file is one object, and so one row; if the items of %.60q are the rows, "+
				"take that array out first, as with jq", name.Str)}
		}
	}
	return nil
}

func (m *members) columns() (columns []cell.Column) {
	for _, name := range slices.Sorted(maps.Keys(m.typed)) {
		columns = append(columns, m.typed[name].Column)
	}
	return columns
}

func mayHaveParts(row tabular.Row) bool { return bytes.Contains(row.JSON, []byte(tabular.PartPrefix)) }

func (m *members) parts(row tabular.Row, p *parts) error {
	if mayHaveParts(row) {
		for name, value := range gjson.ParseBytes(row.JSON).ForEach {
			part, isPart := tabular.PartOf(name.Str)
			if isPart && value.Type != gjson.Null && m.declared(name.Str) != cell.Skip {
				p[part] = field{text: m.text(value), present: true}
			}
		}
	}
	return cmp.Or(m.take(row, m.KeyField, &p[tabular.Key]), m.take(row, m.TimeField, &p[tabular.Time]))
}

// take has a Part come from the path that a flag names. A number is as it was written, so a long id loses no digits.
func (m *members) take(row tabular.Row, path string, part *field) error {
	if path == "" {
		return nil
	}
	value := extract.At(row.JSON, path)
	switch {
	case !value.Exists():
		return row.Bad(path, errors.New("the row has no such field"))
	case value.Type == gjson.JSON:
		return row.Bad(path, fmt.Errorf("%.60s is not a number or text", value.Raw))
	}
	part.text = m.text(value)
	part.present = part.text != ""
	return nil
}

func (m *members) payload(to []byte, row tabular.Row) ([]byte, error) {
	if !m.mayFail() && !mayHaveParts(row) {
		return append(to, row.JSON...), nil
	}
	to = append(to, '{')
	for name, value := range gjson.ParseBytes(row.JSON).ForEach {
		_, isPart := tabular.PartOf(name.Str)
		member, err := m.member(name.Str)
		switch {
		case err != nil, isPart:
		case member == nil:
			to = append(append(append(tabular.AppendComma(to), name.Raw...), ':'), value.Raw...)
		case member.Type != cell.Skip:
			to, err = m.appendTyped(tabular.AppendName(to, member.Name), member.Column, value, row.Place)
		}
		if err != nil {
			return to, row.Bad(name.Str, err)
		}
	}
	return append(to, '}'), nil
}

func (m *members) appendTyped(to []byte, column cell.Column, value gjson.Result, place tabular.Place) ([]byte, error) {
	if column.Type == "" || column.Type == cell.Text && value.Raw == `""` {
		return append(to, value.Raw...), nil
	}
	if value.Type == gjson.Number {
		column.Mark = cell.Point
	}
	return column.Append(to, m.text(value), place)
}
