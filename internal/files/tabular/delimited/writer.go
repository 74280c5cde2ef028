package delimited

import (
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Writer writes rows of JSON values.
type Writer struct {
	Out       io.Writer
	Separator byte

	line []byte
}

// Write leaves null empty, guards text, and writes any other value as its JSON.
func (w *Writer) Write(values []gjson.Result) error {
	line := w.line[:0]
	for i, value := range values {
		if i > 0 {
			line = append(line, w.Separator)
		}
		switch {
		case value.Type == gjson.String && value.Str != "":
			line = appendCell(line, guard(value.Str))
		case value.Type == gjson.String, value.Type == gjson.Null && len(values) == 1: // an empty line is no row
			line = append(line, `""`...)
		case value.Type != gjson.Null:
			line = appendCell(line, value.Raw)
		}
	}
	line = append(line, '\n')
	w.line = line
	_, err := w.Out.Write(line)
	return err
}

// guard puts an apostrophe before text that a spreadsheet would run as a formula.
func guard(text string) string {
	if isFormula(text) {
		return "'" + text
	}
	return text
}

// unguard undoes guard.
func unguard(text string) string {
	if text != "" && text[0] == '\'' && isFormula(text) {
		return text[1:]
	}
	return text
}

// isFormula looks past apostrophes, so that guard can be undone whatever the text began with.
func isFormula(text string) bool {
	for _, r := range text {
		switch {
		case strings.ContainsRune("=+-@\t\r＝＋－＠", r):
			return true
		case r != '\'' && !unicode.IsSpace(r):
			return false
		}
	}
	return false
}

// appendCell writes a cell, in quotes if any reader might part or trim it. encoding/csv would leave a space at its end
// bare, and a semicolon too, after which a European spreadsheet finds a new cell and runs it.
func appendCell(to []byte, text string) []byte {
	first, _ := utf8.DecodeRuneInString(text)
	last, _ := utf8.DecodeLastRuneInString(text)
	if !strings.ContainsAny(text, "\",;|\t\r\n") && !unicode.IsSpace(first) && !unicode.IsSpace(last) {
		return append(to, text...)
	}
	return append(append(append(to, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}
