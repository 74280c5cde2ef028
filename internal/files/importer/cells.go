package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/internal/files/tabular/cell"
	"github.com/whitewater-go/whitewater/internal/files/tabular/delimited"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// cells is the shaper of rows that are text throughout, as those of CSV are.
type cells struct {
	Options
	table  *api.RowSchema
	layout delimited.Layout

	all     []cell.Column
	tallies []cell.Tally
	// declared says that some column has a Type that a cell may fail.
	declared bool
	// at has each Part's column, or -1.
	at [tabular.Parts]int
	// keys are the columns that tell rows apart.
	keys []int
	// labels has each column's name in JSON with its colon, or nil if the column is left out.
	labels  [][]byte
	scratch []byte
}

func newCells(o Options, table *api.RowSchema, layout delimited.Layout) (*cells, error) {
	c := &cells{Options: o, table: table, layout: layout, tallies: make([]cell.Tally, len(layout.Names))}
	types := make([]cell.Type, len(layout.Names))
	for _, typed := range o.Types {
		at, err := c.find("types", typed.Column)
		if err != nil {
			return nil, err
		}
		types[at] = typed.Type
	}
	for part := range tabular.Parts {
		if c.at[part] = slices.Index(layout.Names, part.Column()); c.at[part] >= 0 {
			skipped := types[c.at[part]] == cell.Skip
			if types[c.at[part]] = cell.Skip; skipped {
				c.at[part] = -1
			}
		}
	}
	for i, name := range layout.Names {
		column, fits := o.column(name, types[i], table)
		if !fits && !layout.Unnamed[i] {
			return nil, errNotInTable(name, table)
		}
		c.all = append(c.all, column)
		isKey := table != nil && slices.Contains(table.PrimaryKey, column.Name)
		if isKey && column.Type != cell.Skip {
			c.keys = append(c.keys, i)
		}
		c.tallies[i].Declared = column.Type.IsNumeric()
		c.declared = c.declared || column.Type != "" && column.Type != cell.Text && column.Type != cell.Skip
	}
	err := errors.Join(c.take(tabular.Key, "key-field", o.KeyField), c.take(tabular.Time, "time-field", o.TimeField))
	if at := c.at[tabular.Key]; at >= 0 {
		c.keys = append(c.keys, at)
	}
	return c, err
}

func (c *cells) find(flag, name string) (int, error) {
	at := max(find(c.layout.Names, name), find(c.layout.Names, strings.TrimPrefix(name, "$.")))
	if at < 0 {
		return 0, fmt.Errorf("--%s names %.60q, but the file's columns are %.400s",
			flag, name, strings.Join(c.layout.Names, ", "))
	}
	return at, nil
}

// take has a Part come from the column that a flag names.
func (c *cells) take(part tabular.Part, flag, name string) (err error) {
	if name != "" {
		c.at[part], err = c.find(flag, name)
	}
	return err
}

func (c *cells) text(row tabular.Row, column int) string {
	if len(c.Nulls) > 0 && slices.Contains(c.Nulls, row.Cells[column]) {
		return ""
	}
	return row.Cells[column]
}

func (c *cells) learn(row tabular.Row) error {
	for i := range c.all {
		switch column, text := &c.all[i], c.text(row, i); {
		case column.Type == "" || c.tallies[i].Declared:
			c.tallies[i].Add(text, row.Place)
		case column.Type == cell.Timestamp && text != "":
			_, _ = column.Clock.Read(text, row.Place) // payload will say what is wrong with it
		}
	}
	return nil
}

func (c *cells) settle() (remarks []string, err error) {
	for i := range c.all {
		column := &c.all[i]
		_, fits := c.column(column.Name, column.Type, c.table)
		switch {
		case c.layout.Unnamed[i] && column.Type == "" && c.tallies[i].IsBlank():
			column.Type = cell.Skip // spreadsheets save the empty columns beside a table
		case !fits:
			return nil, errNotInTable(column.Name, c.table)
		}
		var label []byte
		if column.Type != cell.Skip {
			label = append(tabular.AppendText(nil, column.Name), ':')
		}
		c.labels = append(c.labels, label)
		err = errors.Join(err, column.Clock.Settle(column.Name))
	}
	remarks, undecided := cell.Decide(c.all, c.tallies, c.Mark, c.layout.Separator)
	return slices.Concat(c.layout.Remarks, remarks), errors.Join(undecided, err)
}

func (c *cells) mayFail() bool { return c.declared }

func (c *cells) columns() []cell.Column { return c.all }

func (c *cells) parts(row tabular.Row, p *parts) error {
	for _, at := range c.keys {
		if err := cell.CheckUnrounded(row.Cells[at]); err != nil {
			return row.Bad(c.layout.Names[at], err)
		}
	}
	for part, at := range c.at {
		if at >= 0 {
			p[part].text = c.text(row, at)
			p[part].present = p[part].text != ""
		}
	}
	// A key that is a number is spelled as the payload has it, whatever the file's marks are.
	if at, key := c.at[tabular.Key], &p[tabular.Key]; key.present && c.labels != nil && c.all[at].Type.IsNumeric() {
		var err error
		if c.scratch, err = c.all[at].Append(c.scratch[:0], key.text, row.Place); err != nil {
			return row.Bad(c.layout.Names[at], err)
		}
		if string(c.scratch) != key.text {
			key.text = string(c.scratch)
		}
	}
	return nil
}

func (c *cells) payload(to []byte, row tabular.Row) (_ []byte, err error) {
	to = append(to, '{')
	for i, label := range c.labels {
		if label == nil {
			continue
		}
		to = append(tabular.AppendComma(to), label...)
		if to, err = c.all[i].Append(to, c.text(row, i), row.Place); err != nil {
			return to, row.Bad(c.layout.Names[i], err)
		}
	}
	return append(to, '}'), nil
}
