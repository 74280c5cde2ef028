package capture

import (
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgtype"
)

// Layout is how the stream gives a table's rows at some point. That may be long before the present.
type Layout struct {
	// columns are those of the payload, and streamed those of a Tuple.
	columns, streamed []Column
	// key has an index into streamed for each column of the primary key.
	key []int
}

// Tuple is a row's values in PostgreSQL's text.
type Tuple []pgtype.Text

// Change is what one insert, update or delete comes to.
type Change struct {
	// Gone, if set, has the key that gets a tombstone. Row, if set, is the row that follows.
	Gone, Row Tuple
	// Unchanged are the indexes of Row's large values that PostgreSQL has left out. They are null there.
	Unchanged []int
}

// OffsetsPerChange is room for a tombstone and a row. A change takes it up whatever it comes to, so that
// offsets depend on the stream alone.
const OffsetsPerChange = 2

// LayoutOf makes sense of the stream's description of a table, with the help of Shapes that the table has had.
// typeNames has a name for each column's type. It gives nil if the rows cannot be told from that.
func LayoutOf(relation *pglogrepl.RelationMessage, typeNames []string, shapes ...Shape) *Layout {
	var sent []Column
	for i, c := range relation.Columns {
		sent = append(sent, Column{Name: c.Name, Type: c.DataType, Modifier: c.TypeModifier, TypeName: typeNames[i]})
	}
	for _, shape := range shapes {
		if slices.EqualFunc(shape.streamed(), sent, Column.is) {
			return newLayout(relation, shape.Columns, shape.streamed(), shape.Key)
		}
	}
	// The table was altered, and then altered again. Its generated columns of the time are not known.
	if slices.ContainsFunc(shapes, Shape.hasGenerated) {
		return nil
	}
	for _, shape := range shapes {
		if layout := newLayout(relation, sent, sent, shape.Key); layout != nil {
			return layout
		}
	}
	return nil
}

func newLayout(relation *pglogrepl.RelationMessage, columns, streamed []Column, key []string) *Layout {
	const inReplicaIdentity = 1
	layout := &Layout{columns: columns, streamed: streamed}
	for _, name := range key {
		i := slices.IndexFunc(streamed, func(c Column) bool { return c.Name == name })
		if i < 0 || relation.Columns[i].Flags&inReplicaIdentity == 0 {
			return nil
		}
		layout.key = append(layout.key, i)
	}
	return layout
}

// Fits reports whether its rows have the Shape's columns.
func (l *Layout) Fits(shape Shape) bool { return slices.Equal(l.columns, shape.Columns) }

// Decode takes the old and the new tuple of a message, either of which may be nil.
func (l *Layout) Decode(before, after *pglogrepl.TupleData) Change {
	old := tupleOf(before)
	if after == nil {
		return Change{Gone: old}
	}
	change := Change{Row: tupleOf(after)}
	for i, cell := range after.Columns {
		switch {
		case cell.DataType != pglogrepl.TupleDataTypeToast:
		case old != nil && old[i].Valid: // as under REPLICA IDENTITY FULL
			change.Row[i] = old[i]
		default:
			change.Unchanged = append(change.Unchanged, i)
		}
	}
	if old != nil && slices.ContainsFunc(l.key, func(i int) bool { return old[i] != change.Row[i] }) {
		change.Gone = old
	}
	return change
}

func tupleOf(data *pglogrepl.TupleData) Tuple {
	if data == nil {
		return nil
	}
	tuple := make(Tuple, len(data.Columns))
	for i, cell := range data.Columns {
		tuple[i] = pgtype.Text{String: string(cell.Data), Valid: cell.DataType == pglogrepl.TupleDataTypeText}
	}
	return tuple
}

// Inputs are those of a Change's Unchanged values that a generated column may be computed from.
func (l *Layout) Inputs(change Change) []int {
	return slices.DeleteFunc(slices.Clone(change.Unchanged), func(i int) bool {
		name := strings.ReplaceAll(l.streamed[i].Name, `"`, `""`)
		return !slices.ContainsFunc(l.columns, func(c Column) bool { return strings.Contains(c.Generated, name) })
	})
}

// Names are those of some of a Tuple's columns.
func (l *Layout) Names(indexes []int) (names []string) {
	for _, i := range indexes {
		names = append(names, l.streamed[i].Name)
	}
	return names
}
