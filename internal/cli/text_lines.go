package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

const byteOrderMark = "\uFEFF"

// eachLine calls use with every line that is not blank, and with its number. The line lasts until use returns.
// It stops at the first error, which names the line.
func eachLine(in io.Reader, maxBytes int, use func(number int, line []byte) error) error {
	lines := bufio.NewScanner(decoded(in))
	lines.Buffer(make([]byte, min(256<<10, maxBytes)), maxBytes)
	lines.Split((&lineEnds{maxBytes: maxBytes}).split)
	number := 1
	for ; lines.Scan(); number++ {
		// Files that have been joined each bring their mark.
		line := bytes.TrimLeft(bytes.TrimRight(lines.Bytes(), "\r"), byteOrderMark)
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		err := checkText(line)
		if err == nil {
			err = use(number, line)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is over the limit of %d bytes", number, maxBytes)
	}
	return lines.Err()
}

func checkText(line []byte) error {
	switch {
	case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
		return errors.New("it is not UTF-8 text; convert the file, or load a compressed or binary one, " +
			"or one in another encoding, with `wwctl import`")
	case bytes.Contains(line, []byte("}"+byteOrderMark)) && !json.Valid(line):
		return errors.New("a byte-order mark begins another file within it; end each file with a newline")
	}
	return nil
}

// lineEnds ends a line at LF. A lone CR ends one too, but only in input that has no LF where the first must be.
type lineEnds struct {
	maxBytes int
	// ends is empty until the first line has shown which they are.
	ends string
}

func (l *lineEnds) split(data []byte, atEOF bool) (advance int, line []byte, _ error) {
	switch {
	case l.ends != "":
	case bytes.IndexByte(data, '\n') >= 0:
		l.ends = "\n"
	case atEOF || len(data) >= l.maxBytes:
		l.ends = "\r\n"
	}
	if end := bytes.IndexAny(data, l.ends); end >= 0 {
		return end + 1, data[:end], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}
