// Package exporter writes records to a file, as rows from which an import makes the same records.
//
// A record may have members that no other has. So for a format with columns, the rows wait in a temporary file until
// the last has shown what the columns and their types are.
package exporter

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const bufferBytes = 256 << 10

// Options say what to write.
type Options struct {
	Format  tabular.Format
	Packing tabular.Packing
	// Columns, if there are any, are all that is written, besides a tombstone's mark. Each is a member, a path within
	// one, or a tabular.Part.
	Columns []string
	// Keyed says that the records are the rows of a store or an Index, each with a key of its own.
	Keyed bool
	// Table is set if the records are the rows of one.
	Table *api.RowSchema
	// ByteOrderMark begins a CSV file with one, without which Excel does not take it for UTF-8.
	ByteOrderMark bool
}

// Result says what was written.
type Result struct {
	Rows    int64    `json:"rows"`
	Remarks []string `json:"-"`
}

// sink takes rows, each a JSON object.
type sink interface {
	add(object []byte) error
	finish(context.Context) (remarks []string, _ error)
}

// Write ends at the first error among the records. What it has written by then is no whole file.
func Write(ctx context.Context, to io.Writer, records iter.Seq2[api.Record, error], o Options) (Result, error) {
	for i, column := range o.Columns {
		if slices.Index(o.Columns, column) != i {
			return Result{}, fmt.Errorf("--columns has %.60q twice", column)
		}
	}
	packed, err := pack(to, o.Packing)
	if err != nil {
		return Result{}, err
	}
	out := bufio.NewWriterSize(packed, bufferBytes)
	var rows sink = &jsonSink{out: out, array: o.Format == tabular.JSON}
	if o.Format != tabular.JSON && o.Format != tabular.Lines {
		table, err := newTable(out, o)
		if err != nil {
			return Result{}, err
		}
		defer table.discard()
		rows = table
	}
	var result Result
	objects := &objects{Options: o, found: make([]bool, len(o.Columns)), members: map[string]gjson.Result{}}
	if result.Rows, err = drain(records, objects, rows); err != nil {
		return result, err
	}
	if result.Remarks, err = rows.finish(ctx); err != nil {
		return result, err
	}
	result.Remarks = append(result.Remarks, objects.remarks()...)
	return result, errors.Join(out.Flush(), packed.Close())
}

func drain(records iter.Seq2[api.Record, error], objects *objects, rows sink) (count int64, _ error) {
	for record, err := range records {
		if err == nil {
			err = rows.add(objects.of(record))
		}
		if err != nil {
			return count, err
		}
		count++
	}
	for i, column := range objects.Columns {
		_, isPart := tabular.PartOf(column)
		if count > 0 && !objects.found[i] && !isPart && objects.declared(column) == "" {
			return count, fmt.Errorf("--columns names %.60q, which none of the rows has; check its spelling", column)
		}
	}
	return count, nil
}

// declared is empty unless the Table has such a column.
func (o Options) declared(name string) api.ColumnType {
	if o.Table != nil {
		for _, column := range o.Table.Columns {
			if column.Name == name {
				return column.Type
			}
		}
	}
	return ""
}

type unpacked struct{ io.Writer }

func (unpacked) Close() error { return nil }

func pack(to io.Writer, packing tabular.Packing) (io.WriteCloser, error) {
	switch packing {
	case tabular.Gzip:
		return gzip.NewWriter(to), nil
	case tabular.Zstd:
		return zstd.NewWriter(to, zstd.WithEncoderConcurrency(1))
	}
	return unpacked{to}, nil
}

// jsonSink writes an object on each line, within an array or not.
type jsonSink struct {
	// out keeps its first error, so only the last of some writes is checked.
	out          *bufio.Writer
	array, begun bool
}

func (s *jsonSink) add(object []byte) error {
	switch {
	case s.array && s.begun:
		_, _ = s.out.WriteString(",\n")
	case s.array:
		_, _ = s.out.WriteString("[\n")
	}
	s.begun = true
	_, err := s.out.Write(object)
	if !s.array {
		err = s.out.WriteByte('\n')
	}
	return err
}

func (s *jsonSink) finish(context.Context) (_ []string, err error) {
	switch {
	case s.array && s.begun:
		_, err = s.out.WriteString("\n]\n")
	case s.array:
		_, err = s.out.WriteString("[]\n")
	}
	return nil, err
}
