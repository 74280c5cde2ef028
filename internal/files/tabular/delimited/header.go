package delimited

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/internal/files/tabular/cell"
)

// headerAmong finds the first row that is no title, comment or note on the export.
func headerAmong(rows []sampled) int {
	widest := 0
	for _, row := range rows {
		widest = max(widest, row.filled)
	}
	at, unparted := 0, 0
	for at < len(rows)-1 {
		row := rows[at]
		switch notes := notesAt(rows[at:], widest); {
		case notes > 0:
			at, unparted = at+notes, 0
		case strings.HasPrefix(row.Cells[0], "#") && widest > 1 && len(row.Cells) != len(rows[len(rows)-1].Cells):
			at++
		case row.filled == 1 && (widest > 2 || widest == 2 && isFilled(row.Cells[0])):
			at, unparted = at+1, unparted+1
		default:
			return ifTableFollows(rows, at, unparted)
		}
	}
	return ifTableFollows(rows, at, unparted)
}

// ifTableFollows keeps a file of one column from losing its rows as titles, because a few cells hold the separator.
func ifTableFollows(rows []sampled, at, titles int) int {
	if count := matching(rows[at:]); 2*count <= len(rows)-at || count < titles {
		return 0
	}
	return at
}

// notesAt counts the narrow rows at the start, if a blank row parts them from a wider table.
func notesAt(rows []sampled, widest int) int {
	gap := 1 + slices.IndexFunc(rows[1:], func(row sampled) bool { return row.afterGap })
	if gap == 0 {
		return 0
	}
	below := rows[gap]
	for _, row := range rows[:gap] {
		if row.filled >= below.filled || 2*row.filled > widest && len(row.Cells) >= len(below.Cells) {
			return 0
		}
	}
	// A header that names few of its columns may have a blank row below it too.
	if dataIn(below.Cells) != "" {
		return 0
	}
	return gap
}

var (
	year     = regexp.MustCompile(`^(1[89]|20)\d\d$`)
	fullDate = regexp.MustCompile(`^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b`)
)

// dataIn gives a cell that is unlike the name of a column, if there is one. A year may be a name.
func dataIn(cells []string) string {
	for _, text := range cells {
		if cell.IsNumber(text) && !year.MatchString(text) || cell.IsAmount(text) || fullDate.MatchString(text) {
			return text
		}
	}
	if !slices.ContainsFunc(cells, func(text string) bool { return isFilled(text) && !year.MatchString(text) }) {
		return slices.Max(cells)
	}
	return ""
}

// checkHeader refuses a header that was found by guessing, and may be something else.
func (t *table) checkHeader() error {
	header := t.rows[0]
	belowOneName := len(t.titles) == 1 && len(t.titles[0].Cells) == 1 && len(header.Cells) == 2 && !header.afterGap
	if belowOneName && cell.IsNumber(string(header.Text)) {
		return fmt.Errorf("%v has %.40q; if that is one number with a decimal comma, add --separator ';', "+
			"or else name the columns with --header a,b --header-line %d", header.Place, header.Text, t.titles[0].Line)
	}
	if data := dataIn(header.Cells); data != "" {
		return fmt.Errorf("%v has %.40q, so it looks like data and not a header; name the columns with "+
			"--header a,b,c, or say where the header is with --header-line", header.Place, data)
	}
	if len(t.rows) < 2 {
		return nil
	}
	if belowOneName && !slices.ContainsFunc(t.rows[1].Cells, cell.BeginsAsNumber) {
		return fmt.Errorf("%v may be a title, or the header of one column; add --header-line %d if it is a title, "+
			"or else --separator tab", t.titles[0].Place, header.Line)
	}
	if next := t.rows[1]; next.filled > header.filled && len(t.labels()) > 0 {
		return fmt.Errorf("the header seems to take both %v and %v; choose one with --header-line %d",
			header.Place, next.Place, next.Line)
	}
	return nil
}

// labels are the words that the first row below the header has in columns of numbers, if that row has no number.
func (t *table) labels() (labels []string) {
	const fewestNumbers = 2
	if len(t.rows) < 2+fewestNumbers || slices.ContainsFunc(t.rows[1].Cells, cell.BeginsAsNumber) {
		return nil
	}
	for i, label := range t.rows[1].Cells {
		numbers, others := 0, 0
		for _, row := range t.rows[2:] {
			switch {
			case i >= len(row.Cells) || !isFilled(row.Cells[i]):
			case cell.IsNumber(row.Cells[i]):
				numbers++
			default:
				others++
			}
		}
		if isFilled(label) && numbers >= fewestNumbers && others == 0 {
			labels = append(labels, label)
		}
	}
	return labels
}

var noValue = regexp.MustCompile(`(?i)^(n/?a|nan|null|none|nil|unknown|[-?.\x{2013}\x{2014}]+|#.*|\\N)$`)

// hasUnits reports whether the row below the header says more of the columns, and is no data.
func (t *table) hasUnits() bool {
	labels := t.labels()
	if len(labels) == 0 {
		return false
	}
	row := t.rows[1]
	nothingElse := len(labels) == row.filled && row.filled < t.rows[0].filled
	return nothingElse || len(slices.DeleteFunc(labels, noValue.MatchString)) > 1
}
