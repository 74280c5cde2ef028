package tabular

import "fmt"

// Place is where a row lies in its file. Either part may be zero, and both count from 1.
type Place struct {
	Line int64
	// Item counts the rows of a file whose lines do not.
	Item int64
}

func (p Place) String() string {
	switch {
	case p.Item == 0:
		return fmt.Sprintf("line %d", p.Line)
	case p.Line == 0:
		return fmt.Sprintf("row %d", p.Item)
	}
	return fmt.Sprintf("line %d, item %d", p.Line, p.Item)
}

// Row is one row of a file. Its bytes are valid until the next is read.
type Row struct {
	Place
	// Text is the row as the file has it.
	Text []byte
	// A row has either Cells, one for each column, or JSON, a compact object.
	Cells []string
	JSON  []byte
}

// Reader gives a file's rows in order, and then io.EOF. It may be read on after a *BadRow, and after no other error.
type Reader interface {
	Next() (Row, error)
}

// BadRow is a fault of one row, which says nothing of the others.
type BadRow struct {
	Place
	// Column is empty if the fault is the whole row's.
	Column string
	Cause  error
	Text   string
}

// Bad makes a BadRow of the Row.
func (r Row) Bad(column string, cause error) *BadRow {
	return &BadRow{Place: r.Place, Column: column, Cause: cause, Text: string(r.Text)}
}

func (b *BadRow) Error() string {
	if b.Column == "" {
		return fmt.Sprintf("%v: %v", b.Place, b.Cause)
	}
	return fmt.Sprintf("%v, column %.60q: %v", b.Place, b.Column, b.Cause)
}

func (b *BadRow) Unwrap() error { return b.Cause }
