package shell

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/peterh/liner"

	"github.com/whitewater-go/whitewater/internal/process/program"
)

// history keeps the editor's entries in a file, a line each. Shells that run at
// once all append to it.
type history struct {
	editor *liner.State
	path   string
}

// load reads the file, and cuts it down to the entries that the editor keeps.
func (h history) load() error {
	text, err := os.ReadFile(h.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for line := range strings.Lines(string(text)) {
		h.editor.AppendHistory(program.Printable(strings.TrimSpace(line)))
	}
	var kept bytes.Buffer
	_, _ = h.editor.WriteHistory(&kept) // a Buffer takes everything
	if err := os.MkdirAll(filepath.Dir(h.path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(h.path, kept.Bytes(), 0o600)
}

func (h history) add(input string) {
	entries := historyEntries(input)
	for _, entry := range entries {
		h.editor.AppendHistory(entry)
	}
	// If the file cannot be written, load has said so.
	if file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		defer file.Close()
		_, _ = file.WriteString(strings.Join(entries, "\n") + "\n")
	}
}

// historyEntries puts a statement on one line, so that one key brings it all back,
// unless a comment or a quote makes a line's end matter.
func historyEntries(input string) []string {
	lines := strings.Split(strings.TrimSpace(input), "\n")
	endMatters := func(line string) bool { return strings.Contains(line, "--") || strings.Count(line, "'")%2 == 1 }
	if slices.ContainsFunc(lines[:len(lines)-1], endMatters) {
		return lines
	}
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	return []string{strings.Join(lines, " ")}
}
