package extract

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Schema judges and cuts the payloads of a StateStore that has typed columns.
type Schema api.RowSchema

var columnName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,63}$`)

// Check refuses a Schema that no store can have.
func (s *Schema) Check() error {
	invalid := func(format string, args ...any) *api.Error {
		return api.Errorf(api.InvalidRequest, format, args...)
	}
	if len(s.Columns) == 0 || len(s.Columns) > api.MaxColumns {
		return invalid("the schema has %d columns", len(s.Columns)).WithRemedy("give it from 1 to %d", api.MaxColumns)
	}
	for i, column := range s.Columns {
		_, known := columnTypes[column.Type]
		switch {
		case !columnName.MatchString(column.Name):
			return invalid("%.80q cannot name a column", column.Name).
				WithRemedy("use up to 64 letters, digits and underscores, beginning with no digit")
		case s.Index(column.Name) != i:
			return invalid("the column %s is declared twice", column.Name).WithRemedy("give each its own name")
		case !known:
			return invalid("the column %s cannot be of type %.40q", column.Name, column.Type).
				WithRemedy("use string, integer, decimal, boolean, timestamp or bytes")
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

// Row returns a payload's value for each column, or names the first that is wrong.
func (s *Schema) Row(payload []byte) ([]api.Value, error) {
	values, err := s.Partial(payload)
	for i, column := range s.Columns {
		if err == nil && column.NotNull && values[i].Kind == api.ValueNull {
			err = missing(column.Name)
		}
	}
	return values, err
}

// Partial is Row for a payload that need hold only the primary key.
func (s *Schema) Partial(payload []byte) (values []api.Value, err error) {
	object := parse(payload)
	if !object.IsObject() {
		return nil, api.Errorf(api.SchemaViolation, "the row is not a JSON object").
			WithRemedy(`write its columns by name, as in {"%s": ...}`, s.Columns[0].Name)
	}
	values = make([]api.Value, len(s.Columns))
	seen := make([]bool, len(s.Columns))
	object.ForEach(func(name, json gjson.Result) bool {
		switch i := s.Index(name.Str); {
		case i < 0:
			err = s.unknown(api.SchemaViolation, name.Str)
		case seen[i]:
			err = api.Errorf(api.SchemaViolation, "the row has the column %s twice", name.Str).
				WithRemedy("give it once")
		default:
			seen[i] = true
			if json.Type != gjson.Null {
				values[i], err = s.read(i, json)
			}
		}
		return err == nil
	})
	for _, name := range s.PrimaryKey {
		if err == nil && values[s.Index(name)].Kind == api.ValueNull {
			err = missing(name)
		}
	}
	return values, err
}

func missing(column string) error {
	return api.Errorf(api.SchemaViolation, "the column %s is missing or null", column).WithRemedy("give it a value")
}

func (s *Schema) read(i int, json gjson.Result) (api.Value, error) {
	column := s.Columns[i]
	kind := columnTypes[column.Type]
	value, ok := kind.read(json)
	if !ok {
		return value, api.Errorf(api.SchemaViolation,
			"the column %s is of type %s, and cannot hold %.60s", column.Name, column.Type, json.Raw).
			WithRemedy("write %s", kind.expects)
	}
	return value, nil
}

// KeyOf makes a row's key from what Row returned. The Schema must have a primary key.
func (s *Schema) KeyOf(row []api.Value) []byte {
	values := make([]api.Value, len(s.PrimaryKey))
	for i, name := range s.PrimaryKey {
		values[i] = row[s.Index(name)]
	}
	return s.key(values)
}

// Key makes what begins the key of every row whose primary key begins with the
// JSON values. Given all of them, that is the row's key.
func (s *Schema) Key(leading []json.RawMessage) ([]byte, error) {
	if len(leading) > len(s.PrimaryKey) {
		return nil, s.WrongKey(len(leading))
	}
	values := make([]api.Value, len(leading))
	for i, text := range leading {
		value, err := s.read(s.Index(s.PrimaryKey[i]), parse(text))
		if err != nil {
			return nil, err
		}
		values[i] = value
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
	case field.Kind == api.ValueNull:
		return field
	case s.Columns[i].Type == api.ColumnBytes:
		return api.BytesValue([]byte(text))
	case field.Kind == api.ValueInt && s.Columns[i].Type == api.ColumnTimestamp:
		return field // its nanoseconds
	}
	for _, json := range []gjson.Result{{Type: gjson.String, Str: text}, parse([]byte(text))} {
		if value, err := s.read(i, json); err == nil {
			return value
		}
	}
	return field
}

// WrongKey is the refusal of a primary key with that many values.
func (s *Schema) WrongKey(values int) error {
	return api.Errorf(api.InvalidRequest, "the primary key has %d columns, not %d", len(s.PrimaryKey), values).
		WithRemedy("give %s, in that order", strings.Join(s.PrimaryKey, ", "))
}

// key leaves a lone string or bytes column as it is, so that a client which knows
// nothing of schemas finds the row under the key it would expect.
func (s *Schema) key(values []api.Value) []byte {
	if len(s.PrimaryKey) == 1 && len(values) == 1 {
		if kind := s.Columns[s.Index(s.PrimaryKey[0])].Type; kind == api.ColumnString || kind == api.ColumnBytes {
			return []byte(values[0].Data)
		}
	}
	return scalar.Leading(values...)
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
