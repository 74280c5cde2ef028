package exporter

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/files/safefile"
	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/internal/files/tabular/delimited"
	"github.com/whitewater-go/whitewater/internal/files/tabular/parquetrows"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// table is the sink of a format with columns.
type table struct {
	Options
	out     io.Writer
	scratch safefile.Scratch
	waiting *bufio.Writer
	// columns are in the order of the Table, or else in which they were first seen.
	columns []*column
	named   map[string]*column
}

type column struct {
	name     string
	declared api.ColumnType
	tally    parquetrows.Tally
	place    int
}

func newTable(out io.Writer, o Options) (*table, error) {
	scratch, err := safefile.NewScratch()
	if err != nil {
		return nil, err
	}
	t := &table{Options: o, out: out, scratch: scratch, named: map[string]*column{}}
	t.waiting = bufio.NewWriterSize(scratch, bufferBytes)
	for _, name := range o.Columns {
		t.column(name)
	}
	if o.Table != nil && len(o.Columns) == 0 {
		for _, declared := range o.Table.Columns {
			t.column(declared.Name)
		}
	}
	return t, nil
}

func (t *table) discard() { t.scratch.Discard() }

func (t *table) column(name string) *column {
	c := t.named[name]
	if c == nil {
		c = &column{name: strings.Clone(name), declared: t.declared(name)}
		switch part, isPart := tabular.PartOf(name); {
		case isPart && part == tabular.Time:
			c.declared = api.ColumnTimestamp
		case isPart: // a key that reads as a time must keep its spelling
			c.declared = api.ColumnString
		}
		t.named[c.name], t.columns = c, append(t.columns, c)
	}
	return c
}

// read gives a table's decimal as a number, though its row may have it in a string.
func (c *column) read(value gjson.Result) gjson.Result {
	if c.declared == api.ColumnDecimal && value.Type == gjson.String {
		if n, err := scalar.ParseNumber(value.Str); err == nil {
			return gjson.Parse(n.String())
		}
	}
	return value
}

func (t *table) add(object []byte) error {
	for name, value := range gjson.ParseBytes(object).ForEach {
		if c := t.column(name.Str); t.Format == tabular.Parquet {
			c.tally.Add(c.read(value))
		}
		if len(t.columns) > delimited.MaxColumns {
			return fmt.Errorf("the rows have over %d members; choose some with --columns, or export to .jsonl",
				delimited.MaxColumns)
		}
	}
	_, _ = t.waiting.Write(object) // it keeps the error for the next write
	return t.waiting.WriteByte('\n')
}

func (t *table) finish(ctx context.Context) (remarks []string, _ error) {
	if len(t.Columns) == 0 {
		slices.SortStableFunc(t.columns, func(a, b *column) int { return cmp.Compare(rank(a), rank(b)) })
	}
	if len(t.columns) == 0 { // readers refuse a file without any
		t.column(tabular.Key.Column())
	}
	for i, c := range t.columns {
		c.place = i
	}
	if t.Format == tabular.Parquet {
		return t.writeParquet(ctx)
	}
	return nil, t.writeDelimited(ctx)
}

// rank puts the Parts last.
func rank(c *column) tabular.Part {
	part, _ := tabular.PartOf(c.name)
	return part
}

// eachRow reads the rows back, with a value for every column.
func (t *table) eachRow(ctx context.Context, write func([]gjson.Result) error) error {
	if err := t.waiting.Flush(); err != nil {
		return err
	}
	lines := bufio.NewScanner(io.NewSectionReader(t.scratch, 0, math.MaxInt64))
	lines.Buffer(make([]byte, bufferBytes), math.MaxInt) // a record's own limit bounds a line
	values := make([]gjson.Result, len(t.columns))
	for lines.Scan() {
		clear(values)
		for name, value := range gjson.ParseBytes(lines.Bytes()).ForEach {
			c := t.named[name.Str]
			values[c.place] = c.read(value)
		}
		if err := errors.Join(write(values), ctx.Err()); err != nil {
			return err
		}
	}
	return lines.Err()
}

func (t *table) writeDelimited(ctx context.Context) error {
	writer := delimited.Writer{Out: t.out, Separator: ','}
	if t.Format == tabular.TSV {
		writer.Separator = '\t'
	}
	if t.ByteOrderMark {
		if _, err := io.WriteString(t.out, "\uFEFF"); err != nil {
			return err
		}
	}
	var header []gjson.Result
	for _, c := range t.columns {
		header = append(header, gjson.Result{Type: gjson.String, Str: c.name})
	}
	if err := writer.Write(header); err != nil {
		return err
	}
	return t.eachRow(ctx, writer.Write)
}

func (t *table) writeParquet(ctx context.Context) (remarks []string, _ error) {
	var columns []parquetrows.Column
	for _, c := range t.columns {
		typed := c.tally.Column(c.name, c.declared)
		if typed.Kind == parquetrows.LongNumber {
			const remark = "the column %.60q is written as JSON, since its numbers need over %d digits"
			remarks = append(remarks, fmt.Sprintf(remark, c.name, parquetrows.MaxDigits))
		}
		columns = append(columns, typed)
	}
	writer := parquetrows.NewWriter(t.out, columns)
	if err := t.eachRow(ctx, writer.Write); err != nil {
		return nil, err
	}
	return remarks, writer.Close()
}
