package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/internal/files/tabular/cell"
)

// Reader gives the rows below a file's header, each with a cell for every column.
type Reader struct {
	layout  Layout
	scanner *scanner
	// needed counts the columns up to the last that the header names.
	needed int
}

// NewReader reads a text from its start.
func NewReader(in io.Reader, layout Layout) *Reader {
	r := &Reader{layout: layout, scanner: newScanner(in, layout.Separator), needed: len(layout.Names)}
	r.scanner.oneColumn = len(layout.Names) == 1
	for r.needed > 0 && layout.Unnamed[r.needed-1] {
		r.needed--
	}
	return r
}

// Next is that of a tabular.Reader.
func (r *Reader) Next() (tabular.Row, error) {
	for {
		row, err := r.scanner.next()
		if _, bad := errors.AsType[*tabular.BadRow](err); err != nil && !bad {
			return row, err
		}
		if notText := r.scanner.window.CheckUTF8(row); notText != nil {
			err = notText
		}
		switch _, bad := errors.AsType[*tabular.BadRow](err); {
		case row.Line <= r.layout.HeaderLine && (err == nil || bad):
		case err != nil:
			return row, err
		default:
			return r.fit(row)
		}
	}
}

var rowCount = regexp.MustCompile(`^\(\d+ rows?\)$`)

func (r *Reader) fit(row tabular.Row) (tabular.Row, error) {
	names := r.layout.Names
	switch count := len(row.Cells); {
	case count == 1 && !r.layout.everyRow && rowCount.Match(row.Text):
		return row, row.Bad("", errors.New("the row looks like psql's count of rows; save the file with psql --csv"))
	case count < r.needed:
		return row, row.Bad(names[count],
			fmt.Errorf("the row ends before this column: it has %d of %d cells", count, r.needed))
	case count > len(names) && slices.ContainsFunc(row.Cells[len(names):], isFilled):
		return row, row.Bad("", fmt.Errorf("the row has %d cells, and the header only %d; "+
			"a cell that holds %q must be in quotes", count, len(names), r.layout.Separator))
	}
	for len(row.Cells) < len(names) {
		row.Cells = append(row.Cells, "")
	}
	row.Cells = row.Cells[:len(names)]
	if what := r.suspect(&row); what != "" {
		return row, row.Bad("", fmt.Errorf("the row looks like %s; if it is data, add --every-row", what))
	}
	for i, text := range row.Cells {
		row.Cells[i] = unguard(text)
	}
	return row, nil
}

// suspect says what a row looks like, if that is not data.
func (r *Reader) suspect(row *tabular.Row) string {
	first := slices.IndexFunc(row.Cells, isFilled)
	switch {
	case r.layout.everyRow || len(row.Cells) < 2:
	case row.Line == r.layout.unitsLine:
		return "units, or a second header"
	case slices.Equal(row.Cells[:r.needed], r.layout.Names[:r.needed]) && r.needed > 1:
		return "the header again"
	case isTotal(row.Cells[first]) && slices.ContainsFunc(row.Cells, cell.IsNumber) && r.endsTable(row):
		return "totals"
	case r.scanner.afterGap && len(row.Cells) > 2 && countFilled(row.Cells) == 1 &&
		!cell.IsNumber(row.Cells[first]) && r.endsTable(row):
		return "a note below the table"
	}
	return ""
}

var totalWords = []string{
	"total", "totals", "grand total", "subtotal", "sum", "totalt", "totale", "totaal", "summe", "gesamt", "summa",
	"closing balance", "ending balance",
}

func isTotal(label string) bool {
	label = strings.TrimSuffix(label, ":")
	return slices.ContainsFunc(totalWords, func(word string) bool {
		return len(word) == len(label) && strings.EqualFold(word, label)
	})
}

// endsTable reports whether only notes and totals follow the row.
func (r *Reader) endsTable(row *tabular.Row) bool {
	const footerBytes = 4 << 10
	row.Text = bytes.Clone(row.Text) // looking ahead may move it
	rest, short := r.scanner.window.Rest(footerBytes)
	if !short {
		return false
	}
	for below := newScanner(bytes.NewReader(rest), r.layout.Separator); ; {
		next, err := below.next()
		if errors.Is(err, io.EOF) {
			return true
		}
		if len(next.Cells) >= r.needed && countFilled(next.Cells) > 1 &&
			!isTotal(next.Cells[slices.IndexFunc(next.Cells, isFilled)]) {
			return false
		}
	}
}
