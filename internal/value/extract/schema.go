package extract

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Schema judges and cuts the payloads of a StateStore that has typed columns.
type Schema api.RowSchema

// Check refuses a Schema that no store can have.
func (s *Schema) Check() error {
	invalid := func(format string, args ...any) *api.Error {
		return api.Errorf(api.InvalidRequest, format, args...)
	}
	if len(s.Columns) == 0 || len(s.Columns) > api.MaxColumns {
		return invalid("the schema has %d columns", len(s.Columns)).WithRemedy("give it from 1 to %d", api.MaxColumns)
	}
	for i, column := range s.Columns {
		if err := api.CheckColumnName(column.Name); err != nil {
			return err
		}
		_, known := columnTypes[column.Type]
		switch {
		case s.Index(column.Name) != i:
			return invalid("the column %s is declared twice", column.Name).WithRemedy("give each its own name")
		case !known:
			return invalid("the column %s cannot be of type %.40q", column.Name, column.Type).
				WithRemedy("use string, integer, decimal, boolean, timestamp, bytes or any")
		}
	}
	if len(s.PrimaryKey) > api.MaxTupleValues {
		return invalid("the primary key has %d columns", len(s.PrimaryKey)).WithRemedy("keep to %d", api.MaxTupleValues)
	}
	return s.CheckColumns(s.PrimaryKey)
}

// CheckColumns refuses a list with a name that is no column's, or comes twice.
func (s *Schema) CheckColumns(names []string) error {
	for i, name := range names {
		if s.Index(name) < 0 {
			return s.unknown(api.InvalidRequest, name)
		}
		if slices.Index(names, name) != i {
			return api.Errorf(api.InvalidRequest, "the column %s is listed twice", name).WithRemedy("list it once")
		}
	}
	return nil
}

func (s *Schema) unknown(code api.Code, name string) error {
	names := make([]string, len(s.Columns))
	for i, column := range s.Columns {
		names[i] = column.Name
	}
	return api.Errorf(code, "the schema has no column %.80q", name).
		WithRemedy("use only %.400s", strings.Join(names, ", "))
}

// Index is the place of the column with that name, or -1.
func (s *Schema) Index(name string) int {
	return slices.IndexFunc(s.Columns, func(c api.Column) bool { return c.Name == name })
}

// Key makes what begins the key of every row whose primary key begins with the
// JSON values, which are read as those of a record are. Given all of them, that is the row's key.
func (s *Schema) Key(leading []json.RawMessage) ([]byte, error) {
	if len(leading) > len(s.PrimaryKey) {
		return nil, s.WrongKey(len(leading))
	}
	values := make([]api.Value, len(leading))
	for i, text := range leading {
		c := s.read(s.Index(s.PrimaryKey[i]), parse(text), true)
		if err := s.checkKeyCell(s.PrimaryKey[i], c); err != nil {
			return nil, err
		}
		values[i] = c.value
	}
	return s.key(values), nil
}

// KeyFor is the key of the row whose one primary key column holds what a record's field says.
func (s *Schema) KeyFor(field api.Value) []byte {
	return s.key([]api.Value{s.Cast(s.PrimaryKey[0], field)})
}

// Cast gives a record's field as a column holds it: 7 and "7" are the same to an integer,
// and to a string. If the column cannot hold it, the field is given as it is.
func (s *Schema) Cast(column string, field api.Value) api.Value {
	i := s.Index(column)
	text := scalar.Spelling(field)
	switch {
	case field.Kind == api.ValueNull || s.Columns[i].Type == api.ColumnAny:
		return field
	case s.Columns[i].Type == api.ColumnBytes:
		return api.BytesValue([]byte(text))
	case field.Kind == api.ValueInt && s.Columns[i].Type == api.ColumnTimestamp:
		return field // its nanoseconds
	}
	for _, json := range []gjson.Result{{Type: gjson.String, Str: text}, parse([]byte(text))} {
		if c := s.read(i, json, false); c.wrong == nil && json.Type != gjson.Null {
			return c.value
		}
	}
	return field
}

// KeySpelledBy is the key of the row whose primary key a record's key spells, or nil. It may do so as one column's
// text, as a JSON array of the columns, or as a JSON object of them.
func (s *Schema) KeySpelledBy(text []byte) []byte {
	if s.keyIsBare() {
		return text
	}
	values := []json.RawMessage{json.RawMessage(quote(string(text)))}
	switch document := parse(text); {
	case document.IsObject():
		row, _ := s.RecordRow(text) // it need have only the key
		return s.KeyOf(row)
	case document.IsArray():
		_ = json.Unmarshal(text, &values) // parse has checked it
	}
	if len(values) != len(s.PrimaryKey) {
		return nil
	}
	key, _ := s.Key(values) // nil if it spells none
	return key
}

// WrongKey is the refusal of a primary key with that many values.
func (s *Schema) WrongKey(values int) error {
	return api.Errorf(api.InvalidRequest, "the primary key has %d columns, not %d", len(s.PrimaryKey), values).
		WithRemedy("give %s, in that order", strings.Join(s.PrimaryKey, ", "))
}

// keyIsBare reports whether a row's key is just its lone string or bytes column, so that a client which knows
// nothing of schemas finds the row under the key it would expect.
func (s *Schema) keyIsBare() bool {
	kind := s.Columns[s.Index(s.PrimaryKey[0])].Type
	return len(s.PrimaryKey) == 1 && !s.NullableKey && (kind == api.ColumnString || kind == api.ColumnBytes)
}

func (s *Schema) key(values []api.Value) []byte {
	if len(values) == 1 && s.keyIsBare() {
		return []byte(values[0].Data)
	}
	return scalar.Leading(values...)
}

// keyValues undoes key, for that of a whole row.
func (s *Schema) keyValues(key []byte) []api.Value {
	switch {
	case !s.keyIsBare():
		return scalar.Tuple(slices.Concat(key, []byte(scalar.NewTuple()))).Values()
	case s.Columns[s.Index(s.PrimaryKey[0])].Type == api.ColumnBytes:
		return []api.Value{api.BytesValue(key)}
	}
	return []api.Value{api.TextValue(string(key))}
}

// KeyColumns gives the JSON values that Key makes a row's key from.
func (s *Schema) KeyColumns(key []byte) (columns []json.RawMessage) {
	for i, v := range s.keyValues(key) {
		switch kind := s.Columns[s.Index(s.PrimaryKey[i])].Type; {
		case kind == api.ColumnTimestamp && v.Kind == api.ValueInt:
			v = api.TimestampValue(time.Unix(0, v.Int))
		case kind == api.ColumnDecimal && v.Kind == api.ValueBytes:
			if n, err := scalar.FromDecimalKey([]byte(v.Data)); err == nil {
				v = n.Value()
			}
		}
		columns = append(columns, scalar.AppendJSON(nil, v))
	}
	return columns
}

// HasPartOfKey reports whether a Row has anything but null in a column of the primary key.
func (s *Schema) HasPartOfKey(row Row) bool {
	given := func(name string) bool { return row.cells[s.Index(name)].json.Type != gjson.Null }
	return row.cells != nil && slices.ContainsFunc(s.PrimaryKey, given)
}

// Contradicts reports whether a Row that HasPartOfKey has another value in some column than a row's key does.
func (s *Schema) Contradicts(row Row, key []byte) bool {
	for i, v := range s.keyValues(key) {
		c := row.cells[s.Index(s.PrimaryKey[i])]
		if c.value.Kind != api.ValueNull && !bytes.Equal(scalar.Leading(c.value), scalar.Leading(v)) {
			return true
		}
	}
	return false
}

// Project cuts a payload that has passed Row down to the columns, in their order.
// One that the row lacks is null.
func Project(payload []byte, columns []string) []byte {
	if len(columns) == 0 || payload == nil {
		return payload
	}
	object := parse(payload)
	cut := []byte{'{'}
	for _, name := range columns {
		text := member(object, name).Raw
		if text == "" {
			text = "null"
		}
		cut = strconv.AppendQuote(cut, name)
		cut = append(cut, ':')
		cut = append(cut, text...)
		cut = append(cut, ',')
	}
	cut[len(cut)-1] = '}'
	return cut
}
