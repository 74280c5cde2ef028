// Package jsonrows reads JSON objects as rows: one a line, one after another, or the items of an array.
//
// The package touches no clock, disk or socket.
package jsonrows

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
)

const (
	space = " \t\r\n"
	// Files that have been joined each bring their byteOrderMark.
	byteOrderMark = "\uFEFF"
)

// NewReader reads a text from its start. head is its beginning, which shows how the objects are laid out.
func NewReader(in io.Reader, head []byte) tabular.Reader {
	window := tabular.NewWindow(in)
	head = bytes.TrimLeft(head, space)
	if isArray := bytes.HasPrefix(head, []byte("[")); isArray || isIndented(head) {
		return &values{objects: objects{window: window}, decoder: json.NewDecoder(window), isArray: isArray}
	}
	scanner := bufio.NewScanner(window)
	scanner.Buffer(make([]byte, 64<<10), 2*tabular.MaxRowBytes) // the window bounds a line
	scanner.Split(scanWholeLines)
	return &lines{objects: objects{window: window}, scanner: scanner}
}

// isIndented reports whether the first object is whole, and takes more than one line.
func isIndented(head []byte) bool {
	line, _, _ := bytes.Cut(head, []byte{'\n'})
	var first json.RawMessage
	err := json.NewDecoder(bytes.NewReader(head)).Decode(&first)
	return string(bytes.TrimSpace(line)) == "{" || err == nil && len(first) > len(line)
}

// objects makes rows of values.
type objects struct {
	window  *tabular.Window
	compact bytes.Buffer
}

func (o *objects) finish(row tabular.Row) (tabular.Row, error) {
	if err := o.window.CheckUTF8(row); err != nil {
		return row, err
	}
	o.compact.Reset()
	if err := json.Compact(&o.compact, row.Text); err != nil {
		return row, row.Bad("", fmt.Errorf("%.60q is not JSON: %w", row.Text, err))
	}
	if row.JSON = o.compact.Bytes(); row.JSON[0] != '{' {
		return row, row.Bad("", fmt.Errorf("%.60q is not a JSON object, which a row must be", row.Text))
	}
	return row, nil
}

// lines has an object on each line, so a bad one costs no other.
type lines struct {
	objects
	scanner *bufio.Scanner
}

// scanWholeLines keeps each line's end, so that the lines add up to the text.
func scanWholeLines(data []byte, atEOF bool) (advance int, line []byte, _ error) {
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		return end + 1, data[:end+1], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

func (l *lines) Next() (row tabular.Row, _ error) {
	for l.scanner.Scan() && l.scanner.Err() == nil {
		row.Text, row.Line = l.window.Take(l.window.Offset()+int64(len(l.scanner.Bytes())), space+byteOrderMark)
		if row.Text = bytes.TrimRight(row.Text, space); len(row.Text) > 0 {
			return l.finish(row)
		}
	}
	if err := l.scanner.Err(); err != nil {
		return row, fmt.Errorf("line %d: %w", l.window.Line(), err)
	}
	return row, io.EOF
}

// values has objects laid out in any way. Nothing shows where a malformed one ends, so it ends the reading.
type values struct {
	objects
	decoder *json.Decoder
	isArray bool
	raw     json.RawMessage
	items   int64
}

func (v *values) Next() (row tabular.Row, _ error) {
	if v.isArray && v.items == 0 {
		if _, err := v.decoder.Token(); err != nil {
			return row, v.explain(err)
		}
		v.window.Take(v.decoder.InputOffset(), "")
	}
	if v.isArray && !v.decoder.More() {
		return row, v.end()
	}
	err := v.decoder.Decode(&v.raw)
	if errors.Is(err, io.EOF) && !v.isArray {
		return row, io.EOF
	}
	if err != nil {
		return row, v.explain(err)
	}
	v.items++
	row.Item = v.items
	row.Text, row.Line = v.window.Take(v.decoder.InputOffset(), space+",")
	return v.finish(row)
}

func (v *values) end() error {
	if _, err := v.decoder.Token(); err != nil {
		return v.explain(err)
	}
	v.window.Take(v.decoder.InputOffset(), "")
	_, err := v.decoder.Token()
	if _, malformed := errors.AsType[*json.SyntaxError](err); err == nil || malformed {
		return fmt.Errorf("line %d: more follows the end of the array; a file holds one array of objects, "+
			"or an object on each line", v.window.Line())
	}
	return err
}

func (v *values) explain(err error) error {
	_, line := v.window.Take(v.window.Offset()+int64(len(v.window.Held())), space+",")
	place := tabular.Place{Line: line, Item: v.items + 1}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%v: the file ends in the middle of its JSON, so it may have been cut short", place)
	}
	if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
		return fmt.Errorf("%v is not JSON: %w", place, err)
	}
	return fmt.Errorf("%v: %w", place, err)
}
