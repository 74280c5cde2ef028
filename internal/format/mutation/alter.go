package mutation

import (
	"slices"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// WithColumns is the Shape with more columns after its own.
func (s Shape) WithColumns(columns []api.Column) (Shape, error) {
	if s.Schema == nil {
		return s, api.Disallow("the StateStore has no columns to add to").
			WithRemedy("its payloads may hold any member already; for typed columns, define a store with COLUMNS")
	}
	for _, column := range columns {
		namesake := func(key api.NamedKey) bool { return key.Name == column.Name && key.Extractor == nil }
		switch {
		case column.NotNull:
			return s, api.Disallow("the column %.80s cannot be NOT NULL, since the rows that are there lack it",
				column.Name).WithRemedy("leave that out")
		case s.Schema.Index(column.Name) >= 0:
			return s, api.Disallow("the StateStore already has a column %s", column.Name).
				WithRemedy("choose another name")
		case slices.ContainsFunc(s.Keys, namesake):
			return s, api.Disallow("the named key %s has its values from puts, and a column would replace them",
				column.Name).WithRemedy("choose another name, or DROP KEY first and add it again afterwards")
		}
	}
	schema := *s.Schema
	schema.Columns = slices.Concat(schema.Columns, columns)
	s.Schema = &schema
	return s, schema.Check()
}

// WithKey is the Shape with one more named key, in a place that none has had. A key with a column's name gets that
// column as its field, so that the index service fills it, also for a caller that has yet to hear of it.
func (s Shape) WithKey(key api.NamedKey, manual bool) (Shape, error) {
	if key.Extractor == nil && s.ColumnOf(key) >= 0 {
		key.Extractor = new(api.JSONField(key.Name))
	}
	_, missing := s.NamedKey(key.Name)
	switch field := key.Extractor; {
	case missing == nil:
		return s, api.Disallow("the StateStore already has a named key %s", key.Name).WithRemedy("choose another name")
	case len(s.LiveKeys()) >= api.MaxNamedKeys:
		return s, api.Disallow("the StateStore has %d named keys already", api.MaxNamedKeys).
			WithRemedy("drop one first")
	case len(s.Keys) >= MaxKeyPlaces:
		return s, api.Disallow("the StateStore has had %d named keys in all", MaxKeyPlaces).
			WithRemedy("define a new store")
	case field == nil && !manual:
		return s, api.Disallow("the named key %s has no field, and no column has its name", key.Name).
			WithRemedy("say what fills it, as in %[1]s = JSON %[1]s", key.Name)
	case field != nil && (field.Kind == api.FieldMetadata || field.Kind == api.FieldKey && s.HasPrimaryKey()):
		return s, api.Disallow("the rows have not kept what %v gives", *field).
			WithRemedy("fill the key from the payload, or define an Index or another store on the Feed")
	}
	s.Keys = append(slices.Clip(s.Keys), key)
	return s, nil
}

// WithoutKey is the Shape with a named key dropped.
func (s Shape) WithoutKey(name string) (Shape, error) {
	at, err := s.NamedKey(name)
	if err != nil {
		return s, err
	}
	s.Keys = slices.Clone(s.Keys)
	s.Keys[at] = Dropped(s.Keys[at])
	return s, nil
}
