// Package cell decides what the text of a cell means: which columns hold numbers, which mark is their decimal point,
// and which instant a date is. A column is judged whole, so its type never depends on where in the file a value lies.
//
// The package touches no clock, disk or socket.
package cell

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

// Mark is what stands before a number's decimals. The other Mark may part its thousands. The zero Mark is unknown.
type Mark byte

// The Marks.
const (
	Point Mark = '.'
	Comma Mark = ','
)

// plain reports whether text is a number as JSON writes it without an exponent, and where its Mark is, if it has one.
// Nearly every number is, so this is all that they cost.
func plain(text string, mark Mark) (at int, ok bool) {
	first := 0
	if text != "" && text[0] == '-' {
		first = 1
	}
	at = -1
	for i := first; i < len(text); i++ {
		if isDigit(text[i]) {
			continue
		}
		if text[i] != byte(mark) || at >= 0 || i == first || i == len(text)-1 {
			return -1, false
		}
		at = i
	}
	if len(text) == first || len(text) > scalar.MaxDigits {
		return -1, false
	}
	return at, text[first] != '0' || len(text) == first+1 || at == first+1
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func allDigits(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// appendNumber writes a number as JSON. Unless it is declared to be one, what looks like a code is none: 0150, +4722,
// 2E3 or 555 123 456.
func appendNumber(to []byte, text string, mark Mark, declared bool) ([]byte, bool) {
	if at, ok := plain(text, mark); ok {
		to = append(to, text...)
		if at >= 0 {
			to[len(to)-len(text)+at] = '.'
		}
		return to, true
	}
	n, ok := parseSpelled(text, mark, declared)
	if !ok {
		return to, false
	}
	return n.Append(to), true
}

func parseSpelled(text string, mark Mark, declared bool) (scalar.Number, bool) {
	text, negative := cutAccounting(text, mark, declared)
	sign, text := cutSign(text, declared || hasCents(text, mark))
	if negative {
		sign += "-" // two are no number
	}
	exponent := ""
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		text, exponent = text[:e], text[e:]
	}
	grouped, decimals, marked := strings.Cut(text, string(rune(mark)))
	whole, ok := ungroup(grouped, mark, declared || marked)
	if !ok || !allDigits(decimals) {
		return scalar.Number{}, false
	}
	padded := len(whole) > 1 && whole[0] == '0'
	bareExponent := exponent != "" && !marked && !strings.ContainsAny(exponent, "+-")
	if !declared && (padded || bareExponent || marked && decimals == "") {
		return scalar.Number{}, false
	}
	n, err := scalar.ParseNumber(sign + whole + "." + decimals + exponent)
	return n, err == nil && whole+decimals != ""
}

// cutAccounting takes the sign off (1.50) and 1.50-. Without decimals, those may as well be a footnote or a range.
func cutAccounting(text string, mark Mark, declared bool) (rest string, negative bool) {
	switch {
	case !declared && strings.IndexByte(text, byte(mark)) < 0:
		return text, false
	case strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")"):
		return text[1 : len(text)-1], true
	}
	return strings.CutSuffix(text, "-")
}

// cutCurrency takes the symbol out of $1.50, -$1.50 or 1,50 €. It is zero if there is none.
func cutCurrency(text string) (rest string, symbol rune) {
	for at, r := range text {
		if r != '$' && (r < utf8.RuneSelf || !unicode.Is(unicode.Sc, r)) {
			continue
		}
		before, after := strings.TrimSpace(text[:at]), strings.TrimSpace(text[at+utf8.RuneLen(r):])
		if strings.Trim(before, "-(") == "" || strings.Trim(after, ")") == "" {
			return before + after, r
		}
	}
	return text, 0
}

// hasCents tells a bank's +1234.50 from a telephone number.
func hasCents(text string, mark Mark) bool {
	at := len(text) - len(".00")
	return at > 0 && text[at] == byte(mark)
}

func cutSign(text string, plusToo bool) (sign, rest string) {
	for _, minus := range []string{"-", "\u2212"} {
		if rest, negative := strings.CutPrefix(text, minus); negative {
			return "-", rest
		}
	}
	if plusToo {
		text = strings.TrimPrefix(text, "+")
	}
	return "", text
}

// ungroup takes the separators out of 1,234,567. They must be all alike, and three digits apart.
func ungroup(text string, mark Mark, plainSpace bool) (digits string, ok bool) {
	at := strings.IndexFunc(text, func(r rune) bool { return r < '0' || r > '9' })
	if at < 0 {
		return text, true
	}
	if at == 0 || at > 3 || text[0] == '0' {
		return "", false
	}
	for _, separator := range []string{",", ".", "\u00a0", "\u202f", "\u2009", "'", "\u2019", " "} {
		if !strings.HasPrefix(text[at:], separator) || separator[0] == byte(mark) || separator == " " && !plainSpace {
			continue
		}
		for group := range strings.SplitSeq(text[at+len(separator):], separator) {
			if len(group) != 3 || !allDigits(group) {
				return "", false
			}
		}
		return strings.ReplaceAll(text, separator, ""), true
	}
	return "", false
}

// BeginsAsNumber reports whether text begins as a number or a date does, and so is unlike a name.
func BeginsAsNumber(text string) bool {
	_, text = cutSign(strings.TrimPrefix(text, "("), true)
	if text != "" && (text[0] == byte(Point) || text[0] == byte(Comma)) {
		text = text[1:]
	}
	return text != "" && isDigit(text[0])
}

// IsNumber reports whether text is a number under either Mark.
func IsNumber(text string) bool {
	var t Tally
	t.Declared = true
	kind := t.classify(text)
	return kind != word && kind != truth
}

// IsAmount reports whether text is a number with a symbol of money.
func IsAmount(text string) bool {
	rest, symbol := cutCurrency(text)
	return symbol != 0 && IsNumber(rest)
}

// rounded is how Excel saves a whole number of over eleven digits.
var rounded = regexp.MustCompile(`^\d([.,]\d{1,5})?E\+(1[1-9]|[2-9]\d)$`)

// CheckUnrounded is for a cell whose every digit counts. Ids that were rounded alike would be one id.
func CheckUnrounded(text string) error {
	if !strings.Contains(text, "E+") || !rounded.MatchString(text) {
		return nil
	}
	return fmt.Errorf("%q has lost its last digits, as a long number does in a spreadsheet; "+
		"give the column the format Text there, and save the file again", text)
}
