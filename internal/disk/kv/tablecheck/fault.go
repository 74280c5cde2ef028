package tablecheck

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// ErrTransient marks a check that an I/O error cut short, of a table that can be read again. That is no sign of rot.
var ErrTransient = errors.New("could not be read for a moment")

var errFault = errors.New("it is cut short, or the disk cannot read it")

// A table that faults is read again so many times, this far apart, before it counts as lost.
const (
	rereads     = 5
	rereadPause = 500 * time.Millisecond
)

// classifyFile says what a failed check means for a table that was mapped with some size.
func classifyFile(file *os.File, size int, err error) error {
	if err == nil {
		return nil
	}
	name := filepath.Base(file.Name())
	if errors.Is(err, errFault) && readsAgain(file, int64(size)) {
		return fmt.Errorf("the table %s %w", name, ErrTransient)
	}
	return fmt.Errorf("the table %s %w: %w", name, ErrCorrupt, err)
}

func readsAgain(file io.ReaderAt, size int64) bool {
	for range rereads {
		read, err := io.Copy(io.Discard, io.NewSectionReader(file, 0, size))
		if err == nil {
			return read == size
		}
		time.Sleep(rereadPause)
	}
	return false
}
