package importer

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/internal/files/tabular/cell"
	"github.com/whitewater-go/whitewater/internal/files/tabular/delimited"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Options are what the user has said of a file. Each may be left zero.
type Options struct {
	// Name is the file's, whose extensions may give its Format.
	Name     string
	Format   tabular.Format
	Encoding string
	Layout   delimited.Options

	Types []Typed
	Mark  cell.Mark
	// Nulls stand for no value, as an empty cell does.
	Nulls []string
	// Clock has the settings for every column of times.
	Clock cell.Clock

	// Key is that of every row.
	Key, KeyField, TimeField string

	// Rejects names the file for bad rows. Without one, the first stops the import.
	Rejects string
	// Again tells this import from others of the same file.
	Again string
}

// Typed gives a column a Type.
type Typed struct {
	Column string
	Type   cell.Type
}

// ParseTypes reads pairs such as zip=text.
func ParseTypes(pairs []string) (types []Typed, _ error) {
	for _, pair := range pairs {
		at := strings.LastIndexAny(pair, "=:")
		if at < 0 || cell.TypeNamed(pair[at+1:]) == "" {
			return nil, fmt.Errorf("--types has %.60q; write it as zip=text, with one of "+
				"text, number, integer, boolean, timestamp, json and skip", pair)
		}
		types = append(types, Typed{strings.TrimSpace(pair[:at]), cell.TypeNamed(pair[at+1:])})
	}
	return types, nil
}

// column is what is known of one before any of its values is. Its Type is empty unless the user or the table gives one.
// It reports whether the table, if there is one, has a place for it.
func (o Options) column(name string, declared cell.Type, table *api.RowSchema) (_ cell.Column, fits bool) {
	c := cell.Column{Name: name, Type: declared, Mark: o.Mark, Clock: o.Clock}
	if table == nil || declared == cell.Skip {
		return c, true
	}
	at := find(columnNames(table), name)
	if at < 0 {
		return c, false
	}
	c.Name = table.Columns[at].Name
	if decided := cell.TypeNamed(string(table.Columns[at].Type)); decided != "" {
		c.Type = decided
	}
	return c, true
}

func columnNames(table *api.RowSchema) (names []string) {
	for _, column := range table.Columns {
		names = append(names, column.Name)
	}
	return names
}

// find is the place of a name, or else of the only one that differs from it as "Unit Price" does from unit_price.
// It is -1 if there is none.
func find(names []string, wanted string) int {
	if at := slices.Index(names, wanted); at >= 0 {
		return at
	}
	alike := func(name string) bool { return folded(name) == folded(wanted) }
	at := slices.IndexFunc(names, alike)
	if at >= 0 && slices.ContainsFunc(names[at+1:], alike) {
		return -1
	}
	return at
}

func folded(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '-' {
			return '_'
		}
		return unicode.ToLower(r)
	}, name)
}

func errNotInTable(name string, table *api.RowSchema) error {
	return fmt.Errorf("the table has no column %.60q, only %.400s; add it with ALTER STATESTORE, or leave it out with "+
		"--types %.70q", name, strings.Join(columnNames(table), ", "), name+"=skip")
}
