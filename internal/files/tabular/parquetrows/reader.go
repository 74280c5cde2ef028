// Package parquetrows reads the rows of a Parquet file as JSON objects, and writes flat rows as Parquet.
package parquetrows

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
)

// batchRows are read at once. They are few, since each may keep a page of every column in memory.
const batchRows = 16

// Reader is a tabular.Reader that holds a page of each column at a time, however large a row group is.
type Reader struct {
	root   *node
	groups []parquet.RowGroup
	rows   parquet.Rows
	// left counts the rows that the open row group is still to give.
	left         int64
	buffer, read []parquet.Row
	assembler    assembler
	item         int64
}

// NewReader reads a file's footer. The caller closes the Reader.
func NewReader(in io.ReaderAt, size int64) (r *Reader, err error) {
	defer explain(&err)
	file, err := parquet.OpenFile(in, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("the file is not whole Parquet: %w", err)
	}
	builder := builder{elements: file.Metadata().Schema}
	root, err := builder.build(file.Root())
	if err != nil {
		return nil, err
	}
	r = &Reader{root: root, groups: file.RowGroups(), buffer: make([]parquet.Row, batchRows)}
	r.assembler.columns = make([][]parquet.Value, builder.leaves)
	return r, nil
}

// explain turns a panic into an error. The library trusts a file's lengths and levels, and so does the assembler.
func explain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the Parquet file is damaged: %v", cause)
	}
}

// Next is that of a tabular.Reader.
func (r *Reader) Next() (row tabular.Row, err error) {
	defer explain(&err)
	for len(r.read) == 0 {
		if err := r.fill(); err != nil {
			return row, err
		}
	}
	r.item++
	row.Item = r.item
	var fault *fault
	row.JSON, fault = r.assembler.assemble(r.root, r.read[0])
	row.Text = row.JSON
	r.read = r.read[1:]
	switch {
	case len(row.JSON) > tabular.MaxRowBytes:
		return row, fmt.Errorf("%v: %w", row.Place, tabular.ErrRowTooLarge)
	case fault != nil:
		return row, row.Bad(fault.column, fault.cause)
	}
	return row, nil
}

func (r *Reader) fill() error {
	if r.left <= 0 {
		r.Close()
		if len(r.groups) == 0 {
			return io.EOF
		}
		r.rows, r.left, r.groups = r.groups[0].Rows(), r.groups[0].NumRows(), r.groups[1:]
		return nil
	}
	n, err := r.rows.ReadRows(r.buffer[:min(batchRows, r.left)])
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("reading Parquet after row %d: %w", r.item, err)
	}
	if n == 0 {
		return fmt.Errorf("the Parquet file is damaged: its footer counts rows after row %d that it lacks", r.item)
	}
	r.read, r.left = r.buffer[:n], r.left-int64(n)
	return nil
}

// Close gives back the pages that the Reader holds.
func (r *Reader) Close() {
	if r.rows != nil {
		_ = r.rows.Close() // it was only read
		r.rows = nil
	}
}
