// Package render shows the API's answers to people and to scripts.
//
// It works from an answer's JSON and the protocol's naming habits alone, so a new
// kind of resource needs no code here. No control character in an answer reaches the terminal.
package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// JSON writes a value indented. It also escapes the control characters that JSON
// allows, which changes nothing for a parser.
func JSON[Value any](w io.Writer, value Value) error { return writeJSON(w, value, "  ") }

// JSONLine is JSON on one line.
func JSONLine[Value any](w io.Writer, value Value) error { return writeJSON(w, value, "") }

func writeJSON[Value any](w io.Writer, value Value, indent string) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	needsEscape := func(r rune) bool { return r >= unicode.MaxASCII && program.IsTerminalControl(r) }
	if !bytes.ContainsFunc(text.Bytes(), needsEscape) {
		_, err := text.WriteTo(w)
		return err
	}
	var safe strings.Builder
	for _, r := range text.String() {
		if needsEscape(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := io.WriteString(w, safe.String())
	return err
}

// Text writes a list as a table, and anything else as a field a line.
func Text[Value any](w io.Writer, value Value) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, text(gjson.ParseBytes(data)))
	return err
}

func text(data gjson.Result) string {
	switch {
	case data.IsArray() && len(data.Array()) == 0:
		return "(none)\n"
	case isTable(data):
		return table(data.Array())
	case data.IsObject():
		return details(data)
	}
	return field{value: data}.String() + "\n"
}

// Execution writes each statement's message and data, and then the catalog's revision.
func Execution(w io.Writer, execution api.Execution) error {
	var out strings.Builder
	for _, result := range execution.Results {
		fmt.Fprintf(&out, "%s: %s\n", Line(result.Statement), Line(result.Message))
		data := gjson.ParseBytes(result.Data)
		switch {
		case data.Type == gjson.Null:
		case result.Statement == api.StatusStatement: // its sentences would not fit a table
			var d api.Diagnosis
			if err := json.Unmarshal(result.Data, &d); err != nil {
				return err
			}
			out.WriteString(indent(diagnosis(d)))
		case data.Get("created_at_ns").Exists() && result.Statement != "DESCRIBE": // a row of the catalog
			out.WriteString(indent(table([]gjson.Result{data})))
		default:
			out.WriteString(indent(text(data)))
		}
	}
	fmt.Fprintf(&out, "revision: %d (%s)\n", execution.Revision, Line(execution.Authority))
	if execution.Warning != "" {
		fmt.Fprintf(&out, "warning: %s\n", Line(execution.Warning))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

var breaks = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)

// Line makes text printable and keeps it on one line, so that it cannot pass for
// another row.
func Line(text string) string { return program.Printable(breaks.Replace(text)) }

func indent(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString("  " + line)
	}
	return out.String()
}
