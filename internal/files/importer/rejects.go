package importer

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"github.com/whitewater-go/whitewater/internal/files/safefile"
	"github.com/whitewater-go/whitewater/internal/files/tabular"
)

// reject is a line of the rejects file.
type reject struct {
	Line   int64  `json:"line,omitempty"`
	Item   int64  `json:"item,omitempty"`
	Column string `json:"column,omitempty"`
	Reason string `json:"reason"`
	// Text is the row as the file has it. Bytes takes its place if that is not UTF-8.
	Text  string `json:"text,omitempty"`
	Bytes []byte `json:"text_base64,omitempty"`
	// Import and Number are set if only the Riverbed could tell that the row is bad.
	Import string `json:"import,omitempty"`
	Number int64  `json:"number,omitempty"`
}

func rejectOf(row *tabular.BadRow) reject {
	r := reject{Line: row.Line, Item: row.Item, Column: row.Column, Reason: row.Cause.Error(), Text: row.Text}
	if !utf8.ValidString(r.Text) {
		r.Text, r.Bytes = "", []byte(r.Text)
	}
	return r
}

func (r reject) writeTo(out io.Writer) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}

// rejects is the file of bad rows. Every run makes it afresh from the whole input, so a kill loses and repeats none.
// Only the rows that the Riverbed refused cannot be found again that way, and are taken over from the last run's file.
type rejects struct {
	// path is empty if a bad row is to stop the import.
	path string
	file *safefile.Whole
	out  *bufio.Writer
	// first is kept for a message.
	first *tabular.BadRow
	id    string
	// refused counts the rows that the Riverbed refused, and lastRefused is the number of the last.
	refused, lastRefused int64
}

func (r *rejects) create(path string) error {
	if path == "" {
		return nil
	}
	file, err := safefile.Create(path)
	if err == nil {
		r.path, r.file, r.out = path, file, bufio.NewWriter(file)
	}
	return err
}

func (r *rejects) discard() {
	if r.file != nil {
		r.file.Discard()
	}
}

// allow fails unless bad rows have somewhere to go.
func (r *rejects) allow(row *tabular.BadRow) error {
	if r.path == "" {
		return row
	}
	return nil
}

func (r *rejects) add(row *tabular.BadRow) error {
	if err := r.allow(row); err != nil {
		return err
	}
	r.first = cmp.Or(r.first, row)
	return rejectOf(row).writeTo(r.out)
}

// commit replaces the last run's file.
func (r *rejects) commit(id string) error {
	if r.path == "" {
		return nil
	}
	r.id = id
	if err := errors.Join(r.takeOver(), r.out.Flush()); err != nil {
		return err
	}
	return r.file.Commit()
}

func (r *rejects) isRegular() bool {
	info, err := os.Stat(r.path)
	return err == nil && info.Mode().IsRegular()
}

func (r *rejects) takeOver() error {
	if !r.isRegular() {
		return nil
	}
	old, err := os.Open(r.path)
	if err != nil {
		return err
	}
	defer old.Close()
	const longestEscape = len(`\u0000`)
	lines := bufio.NewScanner(old)
	lines.Buffer(nil, (longestEscape+1)*tabular.MaxRowBytes)
	for lines.Scan() {
		var kept reject
		// A line that a kill cut short is no JSON. Its row is the one at which the import goes on.
		if !bytes.Contains(lines.Bytes(), []byte(r.id)) || json.Unmarshal(lines.Bytes(), &kept) != nil {
			continue
		}
		r.refused, r.lastRefused = r.refused+1, kept.Number
		if err := kept.writeTo(r.out); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("reading %s: %w", r.path, err)
	}
	return nil
}

// has reports whether the file holds a row that the Riverbed refused.
func (r *rejects) has(number int64) bool { return number == r.lastRefused }

// refuse adds such a row, and returns once that is on the disk.
func (r *rejects) refuse(row *tabular.BadRow, number int64) error {
	if err := r.allow(row); err != nil || r.has(number) {
		return err
	}
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	line := rejectOf(row)
	line.Import, line.Number = r.id, number
	if err = line.writeTo(file); err == nil && r.isRegular() {
		err = file.Sync()
	}
	r.refused, r.lastRefused = r.refused+1, number
	return errors.Join(err, file.Close())
}
