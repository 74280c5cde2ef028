package delimited

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
)

// MaxColumns is as many as a spreadsheet has.
const MaxColumns = 16384

// Options are what the user has said of a file's Layout. Detect finds what is left zero.
type Options struct {
	Separator  rune
	HeaderLine int64
	// Header names the columns, in place of a header in the file.
	Header []string
	// EveryRow takes the rows that look like units, totals or a header for data.
	EveryRow bool
}

// Layout is how a file's rows are laid out.
type Layout struct {
	Separator rune
	// HeaderLine is the line above the first row. It is zero if there is none.
	HeaderLine int64
	// Names are distinct and not empty. Unnamed marks those that are made up, because the header has none.
	Names   []string
	Unnamed []bool
	// Remarks say what was passed over or renamed.
	Remarks []string

	unitsLine int64
	everyRow  bool
}

var separatorLine = regexp.MustCompile(`^"?(?i:sep)=(.)"?[,;\t]*\r?\n`)

// Detect finds the Layout of a text from its head, which may be the whole. usual is the separator of a file that
// shows none.
func Detect(head []byte, whole bool, usual rune, o Options) (Layout, error) {
	var above int64
	if said := separatorLine.FindSubmatch(head); said != nil {
		named, _ := utf8.DecodeRune(said[1])
		o.Separator, above = cmp.Or(o.Separator, named), 1
	}
	if o.Separator != 0 && strings.ContainsRune("\"\r\n\uFFFD", o.Separator) {
		return Layout{}, fmt.Errorf("%q cannot part cells; name another --separator", o.Separator)
	}
	var best *table
	for _, separator := range []rune{cmp.Or(o.Separator, usual), '\t', ';', ',', '|'} {
		t := sample(head, whole, separator, above, o)
		if best == nil || t.beats(best) {
			best = t
		}
		if o.Separator != 0 {
			break
		}
	}
	return best.layout(above, o)
}

func (t *table) layout(above int64, o Options) (Layout, error) {
	l := Layout{Separator: t.separator, everyRow: o.EveryRow}
	if o.Header != nil {
		l.HeaderLine = max(o.HeaderLine, above)
		return l, l.name(o.Header)
	}
	if len(t.rows) == 0 || o.HeaderLine != 0 && t.rows[0].Line != o.HeaderLine {
		return l, errors.New("there is no header in the first MiB of the file, or on the line that --header-line names")
	}
	header := t.rows[0]
	if header.fault != nil {
		return l, header.fault
	}
	if o.HeaderLine == 0 {
		if err := t.checkHeader(); err != nil {
			return l, err
		}
		if len(t.titles) > 0 {
			l.Remarks = append(l.Remarks, fmt.Sprintf("took line %d for the header, and passed over %.40q above it",
				header.Line, t.titles[0].Text))
		}
	}
	l.HeaderLine = header.Line
	if t.hasUnits() {
		l.unitsLine = t.rows[1].Line
	}
	return l, l.name(header.Cells)
}

// name gives every column a name of its own. One that the header has only once is kept.
func (l *Layout) name(header []string) error {
	if len(header) > MaxColumns {
		return fmt.Errorf("the header has %d columns, over the limit of %d", len(header), MaxColumns)
	}
	written, given := map[string]bool{}, map[string]bool{}
	for _, name := range header {
		name = unguard(strings.TrimSpace(name))
		written[name] = true
		l.Names = append(l.Names, name)
		l.Unnamed = append(l.Unnamed, name == "")
	}
	repeats := map[string]int{}
	for i, original := range l.Names {
		base := cmp.Or(original, fmt.Sprint("column_", i+1))
		name := base
		for given[name] || name != original && written[name] {
			repeats[base]++
			name = fmt.Sprint(base, "_", repeats[base]+1)
		}
		if original != "" && name != original {
			l.Remarks = append(l.Remarks,
				fmt.Sprintf("the header repeats %.60q, so column %d is named %.70q", original, i+1, name))
		}
		l.Names[i], given[name] = name, true
	}
	return nil
}

// sampleRows is how many rows Detect looks at, from the header on if it is told where that is.
const sampleRows = 200

// table is the head of a text as one separator parts it.
type table struct {
	separator rune
	// rows begin with the header.
	titles, rows []sampled
}

type sampled struct {
	tabular.Row
	afterGap bool
	filled   int
	fault    error
}

func sample(head []byte, whole bool, separator rune, above int64, o Options) *table {
	t := &table{separator: separator}
	s := newScanner(bytes.NewReader(head), separator)
	for len(t.rows) < sampleRows {
		row, err := s.next()
		_, bad := errors.AsType[*tabular.BadRow](err)
		if err != nil && !bad || !whole && len(s.window.Held()) == 0 && isSpent(s.window) {
			break
		}
		if row.Line <= above || row.Line < o.HeaderLine {
			continue
		}
		row.Text, row.Cells = bytes.Clone(row.Text), slices.Clone(row.Cells)
		if bad {
			row.Cells = strings.Split(string(row.Text), string(separator))
		}
		t.rows = append(t.rows, sampled{row, s.afterGap, countFilled(row.Cells), err})
	}
	if o.HeaderLine == 0 && o.Header == nil {
		at := headerAmong(t.rows)
		t.titles, t.rows = t.rows[:at], t.rows[at:]
	}
	return t
}

func isSpent(w *tabular.Window) bool {
	_, spent := w.Rest(0)
	return spent
}

func countFilled(cells []string) (filled int) {
	for _, cell := range cells {
		if isFilled(cell) {
			filled++
		}
	}
	return filled
}

// matching counts the rows that are as wide as the first.
func matching(rows []sampled) (count int) {
	for _, row := range rows {
		if len(row.Cells) == len(rows[0].Cells) && row.fault == nil {
			count++
		}
	}
	return count
}

// beats reports whether the text is likelier to be parted as t than as other. In a tie, a comma is likelier to lie
// inside a cell than a semicolon or a tab is.
func (t *table) beats(other *table) bool {
	rank := func(t *table) []int {
		if len(t.rows) == 0 || len(t.rows[0].Cells) < 2 {
			return nil
		}
		sound := 0
		begins := t.rows[:min(2, len(t.rows))]
		if matching(begins) == len(begins) && 2*matching(t.rows) > len(t.rows) && dataIn(t.rows[0].Cells) == "" {
			sound = 1
		}
		return []int{sound, -int(t.rows[0].Line), matching(t.rows), strings.IndexRune("|,;\t", t.separator)}
	}
	return slices.Compare(rank(t), rank(other)) > 0
}
