package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// ErrDamaged marks a store that may have lost what it had synced. It needs evidence: a file that is missing, or whose
// bytes were read and are wrong. That a file cannot be read just now is none.
var ErrDamaged = errors.New("the data is damaged")

// AsDamage marks a library's complaint about what its files hold as ErrDamaged. A failed system call says nothing
// about the files, nor does any of the library's harmless errors, so those are returned as they are.
func AsDamage(err error, harmless ...error) error {
	if errors.Is(err, ErrDamaged) || !isEvidence(err, harmless) {
		return err
	}
	firstLine, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Errorf("%w: %s", ErrDamaged, firstLine)
}

func isEvidence(err error, harmless []error) bool {
	if errno, failed := errors.AsType[syscall.Errno](err); failed {
		return errors.Is(errno, fs.ErrNotExist)
	}
	// The libraries flatten many errors to text.
	text := err.Error()
	mentioned := func(other error) bool { return endsClause(text, other.Error()) }
	return !slices.ContainsFunc(harmless, mentioned) && !slices.ContainsFunc(systemFailures(), mentioned)
}

// endsClause keeps a file's path, which may hold any words, from passing for an error's text.
func endsClause(text, clause string) bool {
	for _, after := range []string{"\n", " ", ",", ":"} {
		if strings.Contains(" "+text+"\n", " "+clause+after) {
			return true
		}
	}
	return false
}

// systemFailures are the errors that tell of the machine or the process, and not of a file's contents.
var systemFailures = sync.OnceValue(func() []error {
	failures := []error{ErrFull, context.Canceled, context.DeadlineExceeded, os.ErrClosed}
	for errno := syscall.Errno(1); errno <= lastErrno; errno++ {
		if !errors.Is(errno, fs.ErrNotExist) {
			failures = append(failures, errno)
		}
	}
	return failures
})

// checkReadable opens and reads from every file of the data. Libraries pass over some that they cannot read, so a
// wrong permission or a lack of file descriptors can look like a file that is missing or empty.
func (d *Dir) checkReadable() error {
	return filepath.WalkDir(d.Path(""), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			err = readStart(path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

func readStart(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, io.LimitReader(file, 4<<10))
	return err
}
