package cell

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
)

// kind is what one cell says of its column.
type kind int

const (
	word        kind = iota // no number
	truth                   // true or false
	unmarked                // 1234, which is the same under either Mark
	pointOnly               // 12.5 or 1,234.5
	commaOnly               // 12,5 or 1.234,5
	pointGroups             // 1.234.567, which may also be a version or an address
	eitherPoint             // 1.234
	eitherComma             // 1,234
	kinds
)

// sample counts cells of one kind, and keeps the first for messages.
type sample struct {
	count int64
	text  string
	place tabular.Place
}

func (s *sample) add(text string, place tabular.Place) {
	if s.count++; s.count == 1 {
		s.text, s.place = fmt.Sprintf("%.40s", text), place
	}
}

func (s *sample) seen() bool { return s.count > 0 }

func (s *sample) String() string { return fmt.Sprintf("%q on %v", s.text, s.place) }

// Tally is what a column's cells have been so far. Its size does not depend on how many they are.
type Tally struct {
	// Declared says that the column is known to hold numbers.
	Declared bool

	of [kinds]sample
	// amounts have a symbol of money. Those that are foreign have another than the first.
	amounts, foreign sample
	currency         rune
	// pointParts says that a number has had points between its thousands and a comma after them, as 1.234,5 has.
	pointParts bool
	scratch    []byte
}

// Add counts a cell. A blank one says nothing.
func (t *Tally) Add(text string, place tabular.Place) {
	const plainlyText = 1000
	if t.of[word].count >= plainlyText && !t.Declared {
		return
	}
	if text = strings.TrimSpace(text); text == "" {
		return
	}
	kind := t.classify(text)
	if kind == word {
		kind = t.addAmount(text, place)
	}
	t.of[kind].add(text, place)
	t.pointParts = t.pointParts || kind == commaOnly && strings.Contains(text, ".")
}

// addAmount counts a word that is an amount of money. That is a number only if the column is Declared, since it would
// lose its currency.
func (t *Tally) addAmount(text string, place tabular.Place) kind {
	rest, symbol := cutCurrency(text)
	if symbol == 0 || !IsNumber(rest) {
		return word
	}
	if t.currency = cmp.Or(t.currency, symbol); t.currency != symbol {
		t.foreign.add(text, place)
	}
	if t.amounts.add(text, place); t.Declared {
		return t.classify(rest)
	}
	return word
}

func (t *Tally) classify(text string) kind {
	if at, ok := plain(text, Point); ok && at < 0 {
		return unmarked
	} else if ok && len(text)-at != len(".000") {
		return pointOnly
	}
	if !BeginsAsNumber(text) {
		if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
			return truth
		}
		return word
	}
	if isDateLike(text) {
		return word
	}
	var byPoint, byComma bool
	t.scratch, byPoint = appendNumber(t.scratch[:0], text, Point, t.Declared)
	t.scratch, byComma = appendNumber(t.scratch[:0], text, Comma, t.Declared)
	hasComma := strings.Contains(text, ",")
	switch {
	case byPoint && byComma && hasComma:
		return eitherComma
	case byPoint && byComma && strings.Contains(text, "."):
		return eitherPoint
	case byPoint && byComma:
		return unmarked
	case byPoint:
		return pointOnly
	case byComma && hasComma:
		return commaOnly
	case byComma:
		return pointGroups
	}
	return word
}

// isDateLike spares the commonest text that begins with a digit the cost of being tried as a number.
func isDateLike(text string) bool { return len(text) > 5 && text[4] == '-' && isDigit(text[3]) }

// IsBlank reports whether every cell was.
func (t *Tally) IsBlank() bool { return t.numbers() == 0 && t.first(word, truth) == nil }

func (t *Tally) has(k kind) bool { return t.of[k].seen() }

// first is a sample of the first of those kinds that the column has, or nil.
func (t *Tally) first(among ...kind) *sample {
	for _, k := range among {
		if t.has(k) {
			return &t.of[k]
		}
	}
	return nil
}

func (t *Tally) numbers() (count int64) {
	for _, s := range t.of[unmarked:] {
		count += s.count
	}
	return count
}

// numeric reports whether the column is one of numbers, under some Mark.
func (t *Tally) numeric() bool { return t.Declared || t.first(word, truth) == nil && t.numbers() > 0 }
