// Package delimited reads and writes CSV and its relatives. Detect decides a file's Layout from its first rows, and a
// Reader then follows that Layout.
//
// The package touches no clock, disk or socket.
package delimited

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
)

// maxCells bounds a row's separators, each of which costs the parser some forty bytes.
const maxCells = 1 << 20

var errQuote = errors.New(`a cell opens a quote and does not end with one; inside quotes, a quote is written ""`)

// scanner gives the rows of a text that are not blank, whatever their width.
type scanner struct {
	window    *tabular.Window
	separator rune
	parser    *csv.Reader
	// afterGap says that a blank row came just before the last one.
	afterGap bool
	// oneColumn makes a row of a line with only "", which is how writers tell an empty cell from an empty line.
	oneColumn bool
	// separators counts those in the first counted bytes of a row that has grown large.
	separators, counted int
	// lenientRow is nil until a row has had a bare quote.
	lenientRow *regexp.Regexp
}

func newScanner(in io.Reader, separator rune) *scanner {
	s := &scanner{window: tabular.NewWindow(in), separator: separator}
	s.parser = s.newParser(s)
	return s
}

func (s *scanner) newParser(in io.Reader) *csv.Reader {
	parser := csv.NewReader(in)
	parser.Comma = s.separator
	parser.FieldsPerRecord = -1
	parser.ReuseRecord = true
	// It would take a separator that is a space for padding too.
	parser.TrimLeadingSpace = s.separator != '\t' && s.separator != ' '
	return parser
}

// Read is for the parser.
func (s *scanner) Read(p []byte) (int, error) {
	if held := s.window.Held(); len(held) > maxCells {
		s.separators += bytes.Count(held[s.counted:], []byte(string(s.separator)))
		s.counted = len(held)
		if s.separators > maxCells {
			return 0, errTooWide
		}
	}
	return s.window.Read(p)
}

var errTooWide = fmt.Errorf("the row has over %d separators", maxCells)

func (s *scanner) next() (tabular.Row, error) {
	s.afterGap = false
	for {
		expected := s.window.Line()
		row, err := s.parse()
		s.afterGap = s.afterGap || row.Line > expected
		if err != nil || slices.ContainsFunc(row.Cells, isFilled) || s.oneColumn && string(row.Text) == `""` {
			return row, err
		}
		s.afterGap = true
	}
}

func isFilled(cell string) bool { return cell != "" }

func (s *scanner) parse() (row tabular.Row, err error) {
	s.separators, s.counted = 0, 0
	parser := s.parser
	row.Cells, err = parser.Read()
	if err != nil {
		if row, parser, err = s.recover(err); err != nil {
			return row, err
		}
	} else {
		row.Text, row.Line = s.take(parser.InputOffset())
	}
	trim(row, parser)
	return row, nil
}

func (s *scanner) take(end int64) (text []byte, line int64) {
	text, line = s.window.Take(end, "\r\n")
	return bytes.TrimRight(text, "\r\n"), line
}

// recover goes on from the line after the one on which a row that cannot be parsed begins. A quote that is left open
// would otherwise take the good rows below with it.
func (s *scanner) recover(cause error) (row tabular.Row, parser *csv.Reader, _ error) {
	_, malformed := errors.AsType[*csv.ParseError](cause)
	tooLarge := errors.Is(cause, tabular.ErrRowTooLarge) || errors.Is(cause, errTooWide)
	if !malformed && !tooLarge {
		return row, nil, cause
	}
	bare, length := errors.Is(cause, csv.ErrBareQuote), 0
	if bare {
		length = s.measureRow()
	}
	held := s.window.Held()
	rest := bytes.TrimLeft(held, "\r\n")
	_, after, ended := bytes.Cut(rest[length:], []byte{'\n'})
	row.Text, row.Line = s.take(s.window.Offset() + int64(len(held)-len(after)))
	if tooLarge && (!ended || !bytes.ContainsRune(row.Text, '"')) {
		return row, nil, fmt.Errorf("%v: %w", row.Place, cause)
	}
	if bytes.Count(row.Text, []byte(string(s.separator))) > maxCells {
		return row, nil, fmt.Errorf("%v: %w", row.Place, errTooWide)
	}
	s.window.Restart()
	s.parser = s.newParser(s)
	if bare {
		// A quote inside a cell that does not begin with one is just a character, as in: 5" nail.
		parser = s.newParser(io.MultiReader(bytes.NewReader(row.Text), strings.NewReader("\n")))
		parser.LazyQuotes = true
		cells, err := parser.Read()
		if err == nil && !strings.HasSuffix(cells[len(cells)-1], "\n") {
			row.Cells = cells
			return row, parser, nil
		}
	}
	return row, nil, row.Bad("", errQuote)
}

// measureRow gives the length, up to its last line's end, of a row that has no fault but bare quotes, or else zero.
// Such a row may have a cell of several lines, none of which must pass for a row.
func (s *scanner) measureRow() int {
	const lookAhead = 256 << 10
	if s.lenientRow == nil {
		separator := fmt.Sprintf(`\x{%x}`, s.separator)
		cell := fmt.Sprintf(`(?: *"(?:[^"]|"")*"|[^"\n%[1]s][^\n%[1]s]*)?`, separator)
		s.lenientRow = regexp.MustCompile(`^(` + cell + `(?:` + separator + cell + `)*)\r?(\n|$)`)
	}
	held, isAll := s.window.Rest(lookAhead)
	match := s.lenientRow.FindSubmatch(bytes.TrimLeft(held, "\r\n"))
	if match == nil || len(match[2]) == 0 && !isAll {
		return 0
	}
	return len(match[1])
}

// isPlain reports whether a byte can be no part of a space.
func isPlain(b byte) bool { return b > ' ' && b < utf8.RuneSelf }

// trim takes the spaces from around each cell that is not in quotes.
func trim(row tabular.Row, parser *csv.Reader) {
	var lines [][]byte
	for i, cell := range row.Cells {
		if cell == "" || isPlain(cell[0]) && isPlain(cell[len(cell)-1]) {
			continue
		}
		trimmed := strings.TrimSpace(cell)
		if len(trimmed) == len(cell) {
			continue
		}
		if lines == nil {
			lines = bytes.Split(row.Text, []byte{'\n'})
		}
		first, _ := parser.FieldPos(0)
		line, column := parser.FieldPos(i)
		quoted := line-first < len(lines) && column <= len(lines[line-first]) && lines[line-first][column-1] == '"'
		if !quoted {
			row.Cells[i] = trimmed
		}
	}
}
