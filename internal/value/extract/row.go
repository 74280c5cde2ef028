package extract

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Row is a payload as a Schema reads it.
type Row struct {
	// Payload is the one that was given, but with each column spelled as its type is: 7 for an integer's 7.0.
	Payload []byte
	cells   []cell
}

// cell is one column of a Row.
type cell struct {
	json      gjson.Result
	value     api.Value
	respelled bool
	wrong     error
}

// Row reads the payload of a put, or names the first column that is wrong. Its caller can be told, so nothing is
// guessed: each member must be a column, and of that column's JSON type.
func (s *Schema) Row(payload []byte) (Row, error) { return s.row(payload, false) }

// RecordRow is Row for the payload of a record, which can no longer be refused. It takes what PostgreSQL's
// jsonb_populate_record does: "7" for an integer, 7 for a string, a time without a zone as UTC, and members that are
// no column's, which stay in the Payload. With an error, the Row may still have its key.
func (s *Schema) RecordRow(payload []byte) (Row, error) { return s.row(payload, true) }

func (s *Schema) row(payload []byte, loose bool) (Row, error) {
	object := parse(payload)
	if !object.IsObject() {
		return Row{}, api.Errorf(api.SchemaViolation, "the row is not a JSON object").
			WithRemedy(`write its columns by name, as in {"%s": ...}`, s.Columns[0].Name)
	}
	cells, err := s.cells(object, loose)
	for i, column := range s.Columns {
		if err == nil && cells[i].json.Type == gjson.Null && column.NotNull {
			err = missing(column.Name)
		}
	}
	for _, name := range s.PrimaryKey {
		err = cmp.Or(err, s.checkKeyCell(name, cells[s.Index(name)]))
	}
	if err == nil && slices.ContainsFunc(cells, func(c cell) bool { return c.respelled }) {
		payload = s.respelled(object, cells)
	}
	return Row{Payload: payload, cells: cells}, err
}

// cells reads every column that it can.
func (s *Schema) cells(object gjson.Result, loose bool) (cells []cell, err error) {
	cells = make([]cell, len(s.Columns))
	object.ForEach(func(name, json gjson.Result) bool {
		switch i := s.Index(name.Str); {
		case i >= 0 && (loose || !cells[i].json.Exists()):
			cells[i] = s.read(i, json, loose)
		case i >= 0:
			err = api.Errorf(api.SchemaViolation, "the row has the column %s twice", name.Str).
				WithRemedy("give it once")
		case !loose:
			err = s.unknown(api.SchemaViolation, name.Str)
		}
		return err == nil
	})
	for _, c := range cells {
		err = cmp.Or(err, c.wrong)
	}
	return cells, err
}

func (s *Schema) read(i int, json gjson.Result, loose bool) cell {
	if json.Type == gjson.Null {
		return cell{json: json}
	}
	column := s.Columns[i]
	kind := columnTypes[column.Type]
	if value, ok := kind.read(json); ok {
		return cell{json: json, value: value}
	}
	if loose && json.Type == gjson.String && scalar.IsBlank(api.TextValue(json.Str)) {
		return cell{json: gjson.Parse("null"), respelled: true}
	}
	respelled := gjson.Parse(kind.respell(json, loose))
	if value, ok := kind.read(respelled); ok && respelled.Exists() {
		return cell{json: respelled, value: value, respelled: true}
	}
	wrong := api.Errorf(api.SchemaViolation,
		"the column %s is of type %s, and cannot hold %.60s", column.Name, column.Type, json.Raw).
		WithRemedy("write %s", kind.expects)
	return cell{json: json, wrong: wrong}
}

func missing(column string) error {
	return api.Errorf(api.SchemaViolation, "the column %s is missing or null", column).WithRemedy("give it a value")
}

// checkKeyCell says why a cell can be no part of a primary key.
func (s *Schema) checkKeyCell(column string, c cell) error {
	switch {
	case c.wrong != nil:
		return c.wrong
	case c.json.Type == gjson.JSON:
		return api.Errorf(api.SchemaViolation, "the key column %s holds no single value", column).
			WithRemedy("give it a string, a number or a boolean")
	case c.json.Type == gjson.Null && !s.NullableKey:
		return missing(column)
	}
	return nil
}

func (s *Schema) respelled(object gjson.Result, cells []cell) []byte {
	text := make(objectText, 0, len(object.Raw))
	object.ForEach(func(name, json gjson.Result) bool {
		if i := s.Index(name.Str); i >= 0 {
			json = cells[i].json
		}
		text = text.with(name.Raw, json.Raw)
		return true
	})
	return text.closed()
}

// KeyOf makes a Row's key, or gives nil if the Row lacks some of it. The Schema must have a primary key.
func (s *Schema) KeyOf(row Row) []byte {
	if row.cells == nil {
		return nil
	}
	values := make([]api.Value, len(s.PrimaryKey))
	for i, name := range s.PrimaryKey {
		c := row.cells[s.Index(name)]
		if s.checkKeyCell(name, c) != nil {
			return nil
		}
		values[i] = c.value
	}
	return s.key(values)
}

// Entry is what a named key that follows a column holds for a Row.
func (s *Schema) Entry(row Row, column int) (api.Value, error) {
	if row.cells == nil {
		return api.Value{}, ErrNotJSON
	}
	c := row.cells[column]
	if s.Columns[column].Type != api.ColumnDecimal || c.value.Kind == api.ValueNull {
		return c.value, c.wrong
	}
	n, err := scalar.FromDecimalKey([]byte(c.value.Data))
	if err != nil {
		return api.Value{}, fmt.Errorf("the column %s: %w", s.Columns[column].Name, err)
	}
	return n.Value(), nil
}

// objectText is a JSON object that is being written.
type objectText []byte

// with adds a member, whose name and value are JSON.
func (o objectText) with(name, value string) objectText {
	separator := byte(',')
	if len(o) == 0 {
		separator = '{'
	}
	o = append(append(o, separator), name...)
	return append(append(o, ':'), value...)
}

func (o objectText) closed() []byte {
	if len(o) == 0 {
		return []byte("{}")
	}
	return append(o, '}')
}
