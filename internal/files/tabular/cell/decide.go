package cell

import (
	"fmt"
)

// convention is what a whole file says of its Mark.
type convention struct {
	given     Mark
	separator rune
	// point and comma say that some column of numbers can be read only with that Mark.
	point, comma bool
	// pointParts says that one has points between thousands. A decimal comma alone does not show that: beside a price
	// of 1,5 there may be a latitude of 59.913.
	pointParts bool
}

// Decide gives a Type to each Column that has none, and a Mark to each of numbers. There is a Tally for each Column.
// given is the user's Mark, if any. The remarks say why columns that are mostly numbers stay text.
func Decide(columns []Column, tallies []Tally, given Mark, separator rune) (remarks []string, _ error) {
	file := convention{given: given, separator: separator}
	for i := range tallies {
		if t := &tallies[i]; t.numeric() && t.has(pointOnly) != t.has(commaOnly) {
			file.point = file.point || t.has(pointOnly)
			file.comma = file.comma || t.has(commaOnly)
			file.pointParts = file.pointParts || t.pointParts
		}
	}
	for i := range columns {
		c, t := &columns[i], &tallies[i]
		if c.Type != "" && !t.Declared {
			continue
		}
		odd, err := file.decide(c, t)
		if err != nil {
			return nil, err
		}
		if odd != nil && t.numbers()+2*t.amounts.count >= t.of[word].count+t.of[truth].count {
			remarks = append(remarks, fmt.Sprintf(
				"the column %.60q stays text, since it has %v; see --types and --null", c.Name, odd))
		}
	}
	return remarks, nil
}

// decide returns the cell that keeps a column with numbers in it as text, if one does.
func (f convention) decide(c *Column, t *Tally) (odd *sample, _ error) {
	if !t.numeric() {
		c.Type = Text
		if t.has(truth) && !t.has(word) && t.numbers() == 0 {
			c.Type = Boolean
			return nil, nil
		}
		return t.first(word, truth), nil
	}
	if t.foreign.seen() {
		return nil, fmt.Errorf("the column %.60q has both %v and %v; as numbers they would lose their currencies, "+
			"so import it as text", c.Name, &t.amounts, &t.foreign)
	}
	mark, open := f.markOf(t)
	if open != nil {
		return nil, fmt.Errorf("the column %.60q has %v, and the file does not show which mark is its decimal point; "+
			"add --decimal point or --decimal comma, or --types %.60q", c.Name, open, c.Name+"=text")
	}
	if odd = t.first(commaOnly, pointGroups); mark == Comma {
		odd = t.first(pointOnly)
	}
	if odd != nil && !t.Declared {
		c.Type = Text
		return odd, nil
	}
	if c.Mark = mark; c.Type == "" {
		c.Type = Number
	}
	return nil, nil
}

// markOf gives a column's Mark, or else the cell that leaves it open.
func (f convention) markOf(t *Tally) (mark Mark, open *sample) {
	// Spreadsheets part cells by semicolons where the decimal mark is a comma.
	semicolons := f.separator == ';'
	// 1.234 may have decimals, and 1.234.567 may be a code, but a column with both has thousands.
	pointsInDoubt := !f.pointParts && t.has(eitherPoint) != t.has(pointGroups)
	switch {
	case t.numbers() == t.of[unmarked].count:
		return Point, nil
	case f.given != 0:
		return f.given, nil
	case t.has(pointOnly) && t.Declared:
		return Point, t.first(commaOnly)
	case t.has(pointOnly):
		return Point, nil
	case t.has(commaOnly) && (semicolons || t.Declared || f.separator != ',' && !f.point):
		return Comma, nil
	case t.has(commaOnly): // it may be a list
		return 0, t.first(commaOnly)
	case f.comma && !f.point && !pointsInDoubt, t.has(pointGroups) && t.Declared:
		return Comma, nil
	case t.has(pointGroups) && semicolons:
		return 0, t.first(pointGroups)
	case t.has(pointGroups):
		return Point, nil
	case t.has(eitherComma) && (semicolons || f.comma || !f.point):
		return 0, t.first(eitherComma)
	case f.comma || semicolons && !f.point:
		return 0, t.first(eitherPoint)
	}
	return Point, nil
}
